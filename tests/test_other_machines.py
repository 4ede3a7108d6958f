"""Machines unlike the one that the tests run on, imitated here."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.processes import QOSREC, ROOT

USES_EVERY_COMPILER = """
import numpy as np
import predictor.baselines.neighbourhood, predictor.stack.method, testbed.simulation.experiment
import recommender

print(recommender.__file__)
print(recommender.fixed_plan(20.0, 8.0, 1000, 0).stalls, recommender.compiled.below(2**31, 10))
"""


def test_compiled_code_runs_where_nothing_can_be_written(tmp_path):
    # A file where a folder must go stops root too, which permissions would not.
    for package in ("analysis", "predictor", "recommender", "testbed"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=ignore)
    for marker in list(tmp_path.rglob("__init__.py")):
        (marker.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    places = {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": ""}
    env = os.environ | {name: str(place) for name, place in places.items()}
    command = [sys.executable, "-c", USES_EVERY_COMPILER]
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith(str(tmp_path))
    assert run.stdout.endswith("((8.0, 1000), (16.0, 1000)) 5\n")


def test_a_mac_without_libomp_is_told_what_to_install(tmp_path):
    (tmp_path / "lightgbm.py").write_text(
        'raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")'
    )
    rows = (f"u{n % 9},s{n // 9},{1 + n % 7}" for n in range(81))
    (tmp_path / "log.csv").write_text("\n".join(["user,service,rt", *rows]))
    command = [*QOSREC, "qos", "train", tmp_path / "log.csv", "--out", tmp_path / "qos.model"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    run = subprocess.run(command, env=env, capture_output=True, text=True)
    assert run.returncode == 1
    assert "brew install libomp" in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("system", "machine", "takes_newest"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_an_intel_mac_gets_the_last_numba_with_wheels_for_it(system, machine, takes_newest):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    platform = {"sys_platform": system, "platform_machine": machine}
    bounds = [
        needed.specifier
        for needed in map(Requirement, project["dependencies"])
        if needed.name == "numba" and (not needed.marker or needed.marker.evaluate(platform))
    ]
    assert all("0.62.1" in bound for bound in bounds)
    assert all("0.63.0" in bound for bound in bounds) == takes_newest
