"""A real nginx in front of a study's server."""

import shutil
import socket
import time
from contextlib import contextmanager, suppress

import pytest

from tests.processes import free_port, running

CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {scratch}
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass http://127.0.0.1:{upstream}; }}
    }}
}}
"""
SCRATCH = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(folder, upstream):
    """Yields the address that participants use. It answers 502 while the server is away."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        pytest.skip("needs nginx")
    port, scratch = free_port(), " ".join(f"{name}_temp_path {name};" for name in SCRATCH)
    configuration = folder / "nginx.conf"
    configuration.write_text(CONFIGURATION.format(port=port, upstream=upstream, scratch=scratch))
    with running([program, "-p", folder, "-c", configuration, "-e", "errors.log"]) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        assert process.poll() is None, (folder / "errors.log").read_text()
        yield f"http://127.0.0.1:{port}"
