"""Takes a crowd's connections."""

import asyncio
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from testbed.errors import StudyError

WANTED = 10_000
BACKLOG = 2048
UNREAD_S = 600
_RETRY_S = 0.05


def allow_many_connections() -> None:
    """Many systems start a process with room for only 256 or 1,024 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = WANTED if hard == resource.RLIM_INFINITY else min(WANTED, hard)
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise StudyError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --host or --port."
        ) from error
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Each connection inherits this, so downloads that nobody reads do not pile up.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * UNREAD_S)
    return listener


async def accept_for_ever(
    listener: socket.socket, protocol: Callable[[], asyncio.Protocol]
) -> None:
    """asyncio's own loop will not do. On Windows it closes the listener for good when one client
    hangs up early (CPython issue 93821). Elsewhere it gives a whole burst to a single worker."""
    loop = asyncio.get_running_loop()

    async def connect(client: socket.socket) -> None:
        with suppress(OSError):
            await loop.connect_accepted_socket(protocol, client)

    listener.setblocking(False)
    async with asyncio.TaskGroup() as connecting:
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
            except OSError:
                await asyncio.sleep(_RETRY_S)
            else:
                connecting.create_task(connect(client))
                await asyncio.sleep(0)
