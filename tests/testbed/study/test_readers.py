"""Whatever becomes of a study's files, the answer is a sound version or a message."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import DataError, write_csv
from recommender.delivery.delivery import Viewing
from testbed import Study, StudyError
from testbed.sources.videos import read_videos, video_frame
from testbed.study.building import build
from tests.studies import set_settings, write_study

TRACE = [{"duration_ms": 1000, "bandwidth_kbps": rate, "latency_ms": 20} for rate in (900, 0, 4000)]
CRAWL = "".join(f"v{n}\tme\t1\tPets\t60\t{n}\t4\t1\t1\tv{(n + 1) % 6}\tv0\n" for n in range(6))


@pytest.mark.parametrize(
    "name",
    [
        "videos.csv",
        "related.csv",
        "cached.txt",
        "trace.json",
        "trace.txt",
        "crawl.txt",
        "study.toml",
    ],
)
@settings(max_examples=25)
@given(
    cut=st.floats(0, 1),
    noise=st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\t", b"\n", b"-1e999"]),
    rest=st.booleans(),
)
def test_a_truncated_or_damaged_file_never_crashes(tmp_path, name, cut, noise, rest):
    write_study(tmp_path, videos=6, **({"network": {"traces": name}} if "trace" in name else {}))
    (tmp_path / "trace.json").write_text(json.dumps(TRACE))
    (tmp_path / "trace.txt").write_text("0 900\n500 0\n900 4000\n2000 1\n")
    (tmp_path / "crawl.txt").write_text(CRAWL)
    if name == "crawl.txt":
        set_settings(tmp_path, catalog={"crawl": name})
    whole = (tmp_path / name).read_bytes()
    at = int(cut * len(whole))
    (tmp_path / name).write_bytes(whole[:at] + noise + whole[at:] * rest)
    try:
        version = build(Study.open(tmp_path), force=True).version
    except (StudyError, DataError) as error:
        is_sound = any(
            word in str(error)
            for word in (".csv", ".txt", ".json", ".toml", "region", "does not exist")
        )
    else:
        arm = next(iter(version.settings.arms))
        plan = version.delivery(arm).plan(Viewing(0, 30.0))
        slate = version.recommender(arm, version.regions[0]).slate(0)
        is_sound = np.isfinite(plan.stalls).all() and all(
            0 < s.video < len(version.ids) for s in slate
        )
    assert is_sound


_TEXT = st.text(
    st.characters(exclude_categories=("C", "Z")) | st.sampled_from(',;"=-\n '),
    min_size=1,
    max_size=8,
)


@given(
    st.dictionaries(
        *[_TEXT.filter(lambda text: text == text.strip() and text != "id")] * 2,
        min_size=1,
        max_size=5,
    )
)
def test_any_ids_and_titles_are_read_back_as_they_were_written(tmp_path, titles):
    write_csv(
        video_frame({"id": list(titles), "title": list(titles.values())})["id", "title"],
        tmp_path / "v.csv",
    )
    assert dict(read_videos(tmp_path / "v.csv")["id", "title"].rows()) == titles


@pytest.mark.parametrize("name", ["videos.csv", "related.csv", "cached.txt"])
def test_an_oversized_file_is_refused_without_being_read(tmp_path, qosrec, name):
    with (write_study(tmp_path) / name).open("ab") as file:
        file.truncate(2 * 10**9)
    assert "the limit is 1000 MB" in qosrec("catalog", "build", tmp_path, fails=True)
    (tmp_path / name).unlink()
