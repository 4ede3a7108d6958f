"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.processes import free_port


def find_pg_ctl():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    return shutil.which("pg_ctl") or (debian[-1] if debian else None)


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None

    def control(self, *arguments):
        command = [find_pg_ctl(), "-D", self.folder, "-s", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.control("start", "-o", options, "-l", f"{self.folder}/log")

    def crash(self):
        self.control("stop", "-m", "immediate")

    def new_database(self):
        import psycopg

        name, server = f"study_{uuid.uuid4().hex}", f"postgresql://qosrec@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        if server.user:
            shutil.chown(folder, server.user)
        server.control("initdb", "-o", "-U qosrec -A trust -E UTF8 --no-locale --no-sync")
        server.start()
        try:
            yield server
        finally:
            server.crash()
