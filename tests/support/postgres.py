"""A real PostgreSQL server of the tests' own, on a free port."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from moot.ledger.ledger import Ledger
from support.services import free_ports, unavailable

PASSWORD = "swordfish-7c1e"


def binaries():
    folders = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    if shutil.which("pg_config"):
        said = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True)
        folders.append(Path(said.stdout.strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    for folder in folders:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    return unavailable("PostgreSQL", "apt-get install postgresql")


def sql(url, statement, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True, client_encoding="utf8") as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


class Postgres:
    """Moot connects as `moot`, who owns each database but is no superuser."""

    def __init__(self, programs, folder):
        self.folder = folder
        """Holds its socket."""
        (self.port,) = free_ports(1)
        self._programs = programs
        self._process = None
        self._numbers = count()
        self._has_template = False
        self._as = {"cwd": folder, "env": {"PATH": os.environ["PATH"]}}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def url(self, name):
        return f"postgresql://moot:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def admin(self, statement, *values, name="postgres"):
        """Run a statement as the superuser."""
        return sql(
            f"host={self.folder} port={self.port} user=admin dbname={name}", statement, *values
        )

    def create(self):
        options = (
            "-D data -U admin -E UTF8 --no-locale --no-sync --auth-local trust --auth-host md5"
        )
        command = [self._programs / "initdb", *options.split()]
        done = subprocess.run(command, capture_output=True, text=True, **self._as)
        if done.returncode:
            pytest.fail(f"initdb failed:\n{done.stderr}")
        self.start()
        # SCRAM would spend more time on each connection than most tests spend on their queries.
        self.admin(f"SET password_encryption = md5; CREATE ROLE moot LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        import psycopg

        options = f"-D data -h 127.0.0.1 -p {self.port} -k {self.folder} -F -c shared_buffers=32MB"
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [self._programs / "postgres", *options.split()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **self._as,
            )
        deadline = time.monotonic() + 90
        while True:
            try:
                self.admin("SELECT 1")
                return
            except psycopg.OperationalError:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"PostgreSQL did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.05)

    def stop(self, *, crash=False):
        """Cut off every client. After a crash, the next start recovers from the log."""
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(90)

    @contextmanager
    def database(self, *, migrated=True):
        """The URL of a new database. It has Moot's tables already, unless it is not `migrated`."""
        name = f"ledger_{next(self._numbers)}"
        template = self._template() if migrated else "template0"
        self.admin(f"CREATE DATABASE {name} OWNER moot TEMPLATE {template}")
        try:
            yield self.url(name)
        finally:
            if self._process.poll() is None:
                self.admin(f"DROP DATABASE {name} WITH (FORCE)")

    def _template(self):
        if not self._has_template:
            self.admin("CREATE DATABASE migrated OWNER moot")
            ledger = Ledger(self.url("migrated"))
            ledger.require_writable()
            ledger.close()
            self._has_template = True
        return "migrated"


@contextmanager
def started():
    programs = binaries()
    # Not under pytest's folder, which is private and too deep for a socket's name.
    with tempfile.TemporaryDirectory(prefix="moot-pg-", dir="/tmp") as folder:
        server = Postgres(programs, Path(folder))
        try:
            server.create()
            yield server
        finally:
            server.stop(crash=True)
