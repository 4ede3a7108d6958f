"""Bots that keep a real server busy while a test does something to it."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from testbed.errors import StudyError
from testbed.fieldwork import bots
from testbed.fieldwork.bots import BotPlan, BotRun
from tests.studies import key_for


@contextmanager
def load(study, port, concurrency):
    """Bots that keep arriving until the block ends. Yields their record, which grows meanwhile."""
    run, ending = BotRun(), []

    def until_told(done, total):
        if ending:
            raise StudyError("enough")

    plan = BotPlan(
        f"http://127.0.0.1:{port}", key_for(study, "bot"), 10**5, concurrency, patience_s=120
    )
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(bots.run_bots, plan, until_told, run)
        try:
            yield run
        finally:
            ending.append(True)
            with pytest.raises(StudyError, match="enough"):
                playing.result()


def wait_for_views(run, more):
    target, deadline = run.views + more, time.monotonic() + 120
    while run.views < target:
        assert time.monotonic() < deadline
        time.sleep(0.005)
