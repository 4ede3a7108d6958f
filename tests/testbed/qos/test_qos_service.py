import json
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl
import pytest

from predictor import load_model, save_model, split, train
from testbed.qos.service.storage import Storage
from tests.predictor.networks import made_up
from tests.processes import QOSREC, free_port, running, wait_for_page

HALVES = split(made_up(), 0.1)
ROWS = HALVES.test.to_frame().to_dicts()


class Client:
    def __init__(self, url, storage):
        self.url, self.storage, self.token = url, storage, storage.token_path.read_text()

    def call(self, route, body=None, token=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            reply = urllib.request.urlopen(urllib.request.Request(self.url + route, data, headers))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, json.load(reply)

    def verdict(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            status = self.call("/status")[1]
            if status["retraining"] and status["retraining"]["state"] != "running":
                return status
            time.sleep(0.1)
        raise TimeoutError("the retraining did not end")


@contextmanager
def serving(folder, *options):
    path, port = folder / "qos.model", free_port()
    if not path.exists():
        save_model(train(HALVES.train, "pmf"), path)
    with running([*QOSREC, "qos", "serve", path, "--port", port, *options]) as process:
        wait_for_page(f"http://127.0.0.1:{port}/healthz", process)
        yield Client(f"http://127.0.0.1:{port}", Storage(path))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as client:
        yield client


def test_it_predicts_and_ranks_as_the_model_does(client):
    expected = load_model(client.storage.model_path).predict(["u0"] * 3, ["s0", "s1", "7"])
    pairs = [{"user": "u0", "service": service} for service in ("s0", "s1", 7)]

    predicted = client.call("/predict", {"pairs": pairs})[1]["predictions"]
    ranked = client.call("/rank", {"user": "u0", "candidates": ["s0", "s1", "7"], "top": 2})[1]

    assert [row["tp"] for row in predicted] == expected.tp.tolist()
    assert [row["unknown_service"] for row in predicted] == [False, False, True]
    assert [row["rt"] for row in ranked["ranking"]] == sorted(expected.rt)[:2]
    assert client.call("/predict", {"pairs": []}) == (200, {"predictions": []})


@pytest.mark.parametrize("route", ["/measurements", "/retrain"])
@pytest.mark.parametrize("token", [None, "not the token", "jetón"])
def test_changes_need_the_token(client, route, token):
    assert client.call(route, {"measurements": ROWS[:1]}, token)[0] == 401
    status = client.call("/status")[1]
    assert (status["pending_batches"], status["retraining"]) == (0, None)


def test_only_its_owner_can_read_the_token(client):
    assert client.storage.token_path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("/rank", b"{", "Invalid JSON"),
        ("/rank", b"[" * 10_000, "recursion limit"),
        ("/rank", {"user": "u0", "by": "price"}, "by: "),
        ("/rank", {"user": "a", "users": [{"id": "a", "latitude": 139}]}, "latitude 139"),
        ("/predict", {"pairs": [{"user": "u0"}]}, "pairs.0.service: Field required"),
        ("/measurements", {"measurements": [ROWS[0], ROWS[1] | {"rt": -1}]}, "measurements.1.rt"),
        ("/measurements", {"measurements": [ROWS[0] | {"tp": 1e300}]}, "cannot be a measurement"),
        ("/measurements", {"measurements": [{"user": "a", "service": "b"}]}, "rt, tp or both"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_told_why(client, route, body, message):
    status, answer = client.call(route, body, client.token)

    assert status == 400
    assert message in answer["error"]
    assert not client.storage.pending()


def test_a_damaged_file_does_not_replace_the_model_in_use(client):
    sound, before = client.storage.model_path.read_bytes(), client.call("/rank", {"user": "u0"})
    client.storage.model_path.write_bytes(sound[:-10])

    assert client.call("/status")[0] == 200
    assert client.call("/rank", {"user": "u0"}) == before
    client.storage.model_path.write_bytes(sound)


def test_a_better_model_is_swapped_in_without_dropping_a_request(tmp_path):
    done = threading.Event()

    def keep_asking():
        answers = []
        while not done.wait(0.02):
            answers.append(client.call("/rank", {"user": "u0", "top": 3}))
        return answers

    with serving(tmp_path, "--workers", 2) as client, ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            assert client.call("/measurements", {"measurements": ROWS}, client.token)[0] == 202
            started = [client.call("/retrain", b"", client.token)[0] for _ in range(2)]
            status = client.verdict()
            time.sleep(0.5)
        finally:
            done.set()
        answers = [answer for asker in askers for answer in asker.result()]

    assert started == [202, 409]
    assert (status["retraining"]["state"], status["pending_batches"]) == ("swapped", 0)
    assert status["cells"] == len(load_model(client.storage.model_path).data) == len(made_up())
    assert {code for code, _ in answers} == {200}
    assert len({json.dumps(body) for _, body in answers}) == 2


def test_measurements_outlive_a_crash_and_a_scheduled_worse_model_is_not_used(tmp_path):
    nonsense = HALVES.test.to_frame().gather_every(40).with_columns(rt=pl.lit(500.0))
    with serving(tmp_path) as client:
        client.call("/measurements", {"measurements": nonsense.to_dicts()}, client.token)
    before = client.storage.model_path.read_bytes()

    with serving(tmp_path, "--retrain-every", 1) as client:
        status = client.verdict()

    assert (status["retraining"]["state"], status["pending_batches"]) == ("kept", 1)
    assert client.storage.model_path.read_bytes() == before
