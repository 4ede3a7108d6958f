import json
import re
from pathlib import Path

import pytest

from tests.studies import served, write_study

ONE_LONG_STALL = {"stall_every_s": 2.0, "stall_ms": 1500}
WITH_SWITCHES = {
    "stalls": [{"at_s": 2.0, "stall_ms": 1500}],
    "quality": [{"from_s": 1, "to_s": 3, "height_px": 120}],
}


@pytest.fixture
def context(context):
    """A browser in which a script error, or a block by the content policy, fails the test."""
    faults = []
    context.on("weberror", lambda error: faults.append(error.error.message))
    context.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield context
    assert faults == []


@pytest.fixture
def outside(context):
    """The requests that would have gone to other hosts. A fake stands in for YouTube's player."""
    requests = []

    def answer(route):
        requests.append(route.request)
        if route.request.url.endswith("/iframe_api"):
            route.fulfill(path=Path(__file__).with_name("fake_iframe_api.js"))
        else:
            route.fulfill(body="")

    context.route(re.compile(r"^https://"), answer)
    return requests


@pytest.fixture
def embed_quirks(context, outside):
    return lambda **quirks: context.add_init_script(f"window.embed = {json.dumps(quirks)}")


@pytest.fixture(params=["own", "pieces", "embed"])
def player(request):
    return request.param


@pytest.fixture
def make_study(request, tmp_path, player, clip):
    """Videos of 4 s on the player. The odd ones stall once, for 1.5 s at 2 s."""
    if player == "embed":
        request.getfixturevalue("outside")

    def make(**settings):
        source = {"youtube": True} if player == "embed" else {"clip": clip}
        source |= {"delivery": WITH_SWITCHES} if player == "pieces" else {}
        return write_study(
            tmp_path, **{"duration_s": 4, "delivery": ONE_LONG_STALL} | source | settings
        )

    return make


@pytest.fixture
def study(make_study):
    return make_study()


@pytest.fixture
def url(study):
    with served(study) as (url, _):
        yield url
