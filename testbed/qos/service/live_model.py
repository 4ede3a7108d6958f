"""The model that answers requests. It follows the model file, and retrains on a schedule."""

import logging
import threading
import time
from pathlib import Path

from predictor import registry
from predictor.errors import PredictorError
from predictor.model import Model
from predictor.model_file import load_model
from testbed.qos.service.retraining import start_retraining
from testbed.qos.service.storage import Storage

POLL_S = 0.25
_log = logging.getLogger(__name__)


class LiveModel:
    """A new model is loaded and warmed up beside the old one, which answers in the meantime."""

    def __init__(self, storage: Storage, retrain_every_s: float | None = None) -> None:
        self._storage, self._retrain_every_s = storage, retrain_every_s
        self._loading = threading.Lock()
        self._stamp = self._file_stamp()
        self.model = _warmed_up(self._storage.model_path)
        threading.Thread(target=self._watch, daemon=True).start()

    def refresh(self) -> None:
        with self._loading:
            if (stamp := self._file_stamp()) != self._stamp:
                self._stamp = stamp
                try:
                    self.model = _warmed_up(self._storage.model_path)
                except PredictorError as error:
                    _log.error("The model in use stays. %s", error)

    def _file_stamp(self) -> tuple[int, ...] | None:
        try:
            stat = self._storage.model_path.stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size

    def _watch(self) -> None:
        started = time.time()
        while True:
            time.sleep(POLL_S)
            try:
                self.refresh()
                if self._retrain_every_s and self._is_due(started, self._retrain_every_s):
                    start_retraining(self._storage)
            except OSError as error:
                _log.error("The service's files cannot be used: %s", error)

    def _is_due(self, started: float, every_s: float) -> bool:
        """The same batches would give the same verdict, so only a newer one makes it worthwhile."""
        last = self._storage.last_retraining() or {"time": started}
        if time.time() - last["time"] < every_s:
            return False
        return len(self._storage.pending()) > last.get("batches_left", 0)


def check_model(path: Path) -> None:
    """Raise if the file cannot be served."""
    registry.require(load_model(path).name)


def _warmed_up(path: Path) -> Model:
    model = load_model(path)
    model.predict([model.data.users["id"][0], ""], [model.data.services["id"][0], ""])
    return model
