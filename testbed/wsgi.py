"""The production web server: gunicorn, or waitress on Windows."""

import socket
import sys
from collections.abc import Callable
from typing import Any

from flask import Flask

from testbed.connections import allow_many_connections
from testbed.errors import StudyError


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
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise StudyError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --host or --port."
        ) from error
    ready()

    if sys.platform == "win32":
        import waitress

        waitress.serve(make_app(), sockets=[listener], threads=threads, ident=None)
        return

    from gunicorn.app.base import BaseApplication

    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "threads": threads,
        "worker_class": "gthread",
        "worker_connections": 4000,
        "keepalive": 20,
        "graceful_timeout": 5,
        "timeout": 120,
        # Its warnings about malformed requests carry the client's address.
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
