"""Retrains in a process of its own, so that requests keep their share of the cores."""

import subprocess
import sys
import threading
from pathlib import Path

from filelock import Timeout

from predictor.errors import PredictorError
from predictor.model_file import load_model, save_model
from predictor.updating import retrain
from testbed.qos.service.home import Home, read_batches

# -P keeps the working folder off the path: it may hold a folder called `predictor`.
_COMMAND = [
    sys.executable,
    "-P",
    "-c",
    f"import sys; sys.path.append(sys.argv[1]); from {__name__} import run; run(sys.argv[2])",
    str(Path(__file__).parents[3]),
]


def start_retraining(home: Home) -> bool:
    """Start in the background, unless a retraining is running in any worker."""
    lock = home.retraining_lock()
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        return False

    def supervise() -> None:
        try:
            if status := subprocess.call([*_COMMAND, str(home.model_path)]):
                home.record_retraining("failed", error=f"Training ended with status {status}.")
        finally:
            lock.release()

    home.record_retraining("running")
    threading.Thread(target=supervise, daemon=True).start()
    return True


def retraining_status(home: Home) -> dict[str, object] | None:
    try:
        with home.retraining_lock().acquire(blocking=False):
            last = home.last_retraining()
    except Timeout:
        return {"state": "running"}
    if last and last["state"] == "running":
        return {**last, "state": "failed", "error": "The service stopped during training."}
    return last


def run(model_path: str) -> None:
    """Train on the pending batches, and replace the model file if the result is no worse."""
    home = Home(Path(model_path))
    batches = home.pending()
    try:
        current = load_model(home.model_path)
        update = retrain(current, read_batches(batches) if batches else current.data)
    except PredictorError as error:
        home.record_retraining("failed", error=str(error), batches_left=len(batches))
        return
    if update.no_worse:
        save_model(current, home.folder / "previous.model")
        save_model(update.model, home.model_path)
        home.absorb(batches)
    home.record_retraining(
        "swapped" if update.no_worse else "kept",
        batches_left=0 if update.no_worse else len(batches),
        validation_cells=update.validation_cells,
        current_mae=update.current_mae,
        candidate_mae=update.candidate_mae,
    )
