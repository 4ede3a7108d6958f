import os
import shutil
import subprocess
import sys

from tests.processes import ROOT

NUMBERS = """
from recommender.batch.sessions import new_sessions, np
print(new_sessions(np.arange(1), 0, 5, True).now["seed"])
"""


def test_a_kernel_follows_an_edit_to_another_file_that_it_inlines(tmp_path):
    def seeds():
        env = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}
        return subprocess.check_output([sys.executable, "-B", "-c", NUMBERS], cwd=tmp_path, env=env)

    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "recommender", tmp_path / "recommender", ignore=ignore)
    before = seeds()
    assert list(package.glob("batch/__pycache__/sessions._number*.nbi"))
    source = (package / "compiled.py").read_text()
    (package / "compiled.py").write_text(source.replace("index + 1", "index + 2"))
    assert seeds() != before
