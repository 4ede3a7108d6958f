"""The demo, from each way of installing, outside the checkout and with no extra."""

import os
import re
import subprocess
import sys
import urllib.request

import av
import polars as pl
import pytest

from tests.processes import ROOT, free_port, running, wait_for_page

# Makes the extras look uninstalled.
WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder

class CoreOnly(PathFinder):
    @classmethod
    def find_spec(cls, name, *place):
        if name not in ("torch", "transformers", "dask", "distributed", "psycopg"):
            return super().find_spec(name, *place)

sys.meta_path[sys.meta_path.index(PathFinder)] = CoreOnly
"""


def install(how, folder):
    """The command that it gives, and the folder that its code lies in."""
    if how == "editable":
        return [sys.executable, "-m", "testbed"], ROOT
    source = f"git+{ROOT.as_uri()}"
    if how == "wheel":
        # With no option, `build` makes the wheel from the sdist.
        subprocess.run(
            [sys.executable, "-m", "build", "--outdir", folder, ROOT],
            check=True,
            capture_output=True,
        )
        [source] = folder.glob("*.whl")
    elif not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*pip, folder / "site", source], check=True, capture_output=True)
    return [sys.executable, folder / "site" / "bin" / "qosrec"], folder / "site"


def test_the_demo_serves_from_every_kind_of_install_and_the_core_needs_no_extra(tmp_path):
    (tmp_path / "core").mkdir()
    (tmp_path / "core" / "sitecustomize.py").write_text(WITHOUT_EXTRAS)
    for how in ("wheel", "editable", "git"):
        (tmp_path / how).mkdir()
        qosrec, code = install(how, tmp_path / how)
        path = [tmp_path / "core", *([] if how == "editable" else [code])]
        place = {
            "cwd": tmp_path,
            "env": {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))},
        }

        def run(*arguments, program=qosrec, place=place):
            return subprocess.check_output([*program, *map(str, arguments)], text=True, **place)

        assert run(
            "-c", "import testbed; print(testbed.__file__)", program=[sys.executable]
        ).startswith(str(code))
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        with running([*qosrec, "demo", "--port", port], **place) as server:
            wait_for_page(f"{url}/healthz", server, timeout_s=400)
            with urllib.request.urlopen(url) as page:
                assert re.search(r"/static/\w+/site.css", page.read().decode())
            # Bots fetch every page, script, style and video of a session.
            assert "3 sessions" in run("bots", "demo-study", "--url", url, "--participants", 3)
        if how == "wheel":
            assert "Hit ratio" in run(
                "simulate", "demo-study", "--sessions", 30, "--out", "simulated"
            )
            assert "report.html" in run("analyze", "simulated", "--out", "report")

    videos = pl.read_csv(tmp_path / "demo-study" / "videos.csv")
    assert (videos.height, videos["category"].n_unique()) == (48, 6)
    for file in videos["file"]:
        with av.open(tmp_path / "demo-study" / file) as clip:
            assert clip.duration >= 20 * av.time_base
            assert len(clip.streams.audio) == 1
