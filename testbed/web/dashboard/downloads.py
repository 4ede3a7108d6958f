"""Downloads. Each is made by the command line in a process of its own, to keep the site quick."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout
from flask import Blueprint, abort, render_template, send_file
from flask.typing import ResponseReturnValue

from testbed.web.base import live_study

blueprint = Blueprint("downloads", __name__)

# The command, the name of its output, and the file to send.
_DOWNLOADS = {
    "dataset": ("export", "dataset", "dataset.zip"),
    "report": ("analyze", "report", "report/report.html"),
    "payments": ("payments", "payments.csv", "payments.csv"),
    "backup": ("backup", "backup.zip", "backup.zip"),
}


@blueprint.post("/download/<name>")
def download(name: str) -> ResponseReturnValue:
    command, out, file = _DOWNLOADS.get(name) or abort(404)
    study = live_study().study
    scratch = Path(tempfile.mkdtemp(prefix="qosrec-"))
    try:
        with FileLock(study.built / f"{name}.lock", timeout=0):
            ran = subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "testbed",
                    command,
                    study.root,
                    "--out",
                    scratch / out,
                ],
                env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])},
                capture_output=True,
                text=True,
                check=False,
            )
        if ran.returncode:
            problem = ran.stderr.strip().rpartition("Error: ")[2]
            return render_template("dashboard/problem.html", problem=problem), 409
        if name == "dataset":
            shutil.make_archive(str(scratch / out), "zip", scratch / out)
        # The open file outlives its folder.
        response = send_file(scratch / file, as_attachment=True, conditional=False)
        response.make_sequence()
        response.headers["Cache-Control"] = "no-store"
        return response
    except Timeout:
        problem = f"The {name} is being prepared already. Try again when that is done."
        return render_template("dashboard/problem.html", problem=problem), 409
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
