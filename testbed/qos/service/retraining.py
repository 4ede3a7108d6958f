"""Retrains in a process of its own, so that requests keep their share of the cores."""

import subprocess
import sys
import threading
from pathlib import Path

from filelock import Timeout

from predictor.errors import PredictorError
from predictor.model_file import load_model, save_model
from predictor.updating import retrain
from testbed.qos.service.storage import Storage, read_batches

# -P keeps the working folder off the path: it may hold a folder called `predictor`.
_COMMAND = [
    sys.executable,
    "-P",
    "-c",
    f"import sys; sys.path.append(sys.argv[1]); from {__name__} import run; run(sys.argv[2])",
    str(Path(__file__).parents[3]),
]


def start_retraining(storage: Storage) -> bool:
    """Start in the background, unless a retraining is running in any worker."""
    lock = storage.retraining_lock()
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        return False

    def supervise() -> None:
        try:
            if status := subprocess.call([*_COMMAND, str(storage.model_path)]):
                storage.record_retraining("failed", error=f"Training ended with status {status}.")
        finally:
            lock.release()

    storage.record_retraining("running")
    threading.Thread(target=supervise, daemon=True).start()
    return True


def retraining_status(storage: Storage) -> dict[str, object] | None:
    try:
        with storage.retraining_lock().acquire(blocking=False):
            last = storage.last_retraining()
    except Timeout:
        return {"state": "running"}
    if last and last["state"] == "running":
        return {**last, "state": "failed", "error": "The service stopped during training."}
    return last


def run(model_path: str) -> None:
    """Train on the pending batches, and replace the model file if the result is no worse."""
    storage = Storage(Path(model_path))
    batches = storage.pending()
    try:
        current = load_model(storage.model_path)
        update = retrain(current, read_batches(batches) if batches else current.data)
    except PredictorError as error:
        storage.record_retraining("failed", error=str(error), batches_left=len(batches))
        return
    if update.no_worse:
        save_model(current, storage.folder / "previous.model")
        save_model(update.model, storage.model_path)
        storage.absorb(batches)
    storage.record_retraining(
        "swapped" if update.no_worse else "kept",
        batches_left=0 if update.no_worse else len(batches),
        validation_cells=update.validation_cells,
        current_mae=update.current_mae,
        candidate_mae=update.candidate_mae,
    )
