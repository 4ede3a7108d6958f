"""Real servers for tests and benchmarks, each on loopback and stopped by its own id."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
QOSREC = [sys.executable, str(ROOT / "manage.py")]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, **options):
    """Start a command in a process group of its own, and kill that group afterwards."""
    process = subprocess.Popen([str(word) for word in command], start_new_session=True, **options)
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for_page(url, process, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        assert process.poll() is None, f"the server ended with status {process.returncode}"
        with suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        time.sleep(0.05)
    raise TimeoutError(f"{url} did not answer")


@contextmanager
def dask_cluster(folder):
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options = {"cwd": folder, "env": {**os.environ, "PYTHONPATH": str(ROOT)}}
    with ExitStack() as stack:
        stack.enter_context(running([*dask, "scheduler", "--port", port, *local], **options))
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        for _ in range(2):
            stack.enter_context(running(worker, **options))
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address


def chromium_options():
    """Playwright's options for the chromium on PATH, or else for its own."""
    return {"executable_path": shutil.which("chromium"), "args": ["--disable-quic"]}
