"""The production web server: a process for each worker, or on Windows a single one."""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flask import Flask

from testbed.connections import BACKLOG, allow_many_connections, listen

HEARTBEAT_S = 0.5


def run_server(
    make_app: Callable[[], Flask],
    host: str,
    port: int,
    *,
    workers: int,
    threads: int,
    ready: Callable[[], None] = lambda: None,
) -> None:
    """Serve until stopped. `make_app` runs in each worker. No client address is logged."""
    allow_many_connections()
    listener = listen(host, port)
    ready()
    if sys.platform == "win32":
        # Desktop editions run only two TransmitFile calls at once, so a third video would wait.
        os.environ["AIOHTTP_NOSENDFILE"] = "1"
        with suppress(KeyboardInterrupt):
            asyncio.run(_work(make_app(), listener, threads, goes_on=lambda: True))
    else:
        _supervise(make_app, listener, workers, threads)


async def _work(
    app: Flask, listener: socket.socket, threads: int, goes_on: Callable[[], bool]
) -> None:
    # Not earlier: aiohttp reads its environment variables as it is imported.
    from testbed.gateway import answering

    # What is loaded by now stays, and the collector would stop every request to walk through it.
    gc.freeze()
    async with answering(app, listener, threads):
        while goes_on():
            await asyncio.sleep(HEARTBEAT_S)


def _supervise(
    make_app: Callable[[], Flask], listener: socket.socket, workers: int, threads: int
) -> None:
    """gunicorn forks the workers, and replaces one that dies or hangs."""
    from gunicorn.app.base import BaseApplication
    from gunicorn.workers.base import Worker

    class LoopWorker(Worker):
        def run(self) -> None:
            asyncio.run(_work(self.wsgi, self.sockets[0].sock, threads, self.goes_on))

        def goes_on(self) -> bool:
            self.notify()
            return self.alive and self.ppid == os.getppid()

        # Ctrl+C lets requests finish too.
        handle_quit = Worker.handle_exit

    options = {
        "bind": f"fd://{listener.detach()}",
        "backlog": BACKLOG,
        "workers": workers,
        "worker_class": LoopWorker,
        "graceful_timeout": 5,
        "timeout": 120,
        "loglevel": "error",
        "control_socket_disable": True,
    }

    class Application(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return make_app()

    Application().run()
