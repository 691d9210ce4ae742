"""A throwaway PostgreSQL that listens only on a socket in its own temporary directory."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import quote

PASSWORD = "correct-horse-battery"
MISSING = "needs PostgreSQL's initdb and pg_ctl"


def find_programs():
    """The directory that holds initdb and pg_ctl, or None."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Server:
    def __init__(self, programs, directory):
        self.programs = programs
        self.directory = directory
        self.numbers = count()
        self.account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            import pwd

            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(directory, nobody.pw_uid, nobody.pw_gid)

    def create(self):
        password_file = self.directory / "password"
        password_file.write_text(PASSWORD)
        password_file.chmod(0o644)
        options = ["--username=tester", "--pwfile=password", "--auth=scram-sha-256"]
        self.run("initdb", *options, "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-c listen_addresses='' -c fsync=off -p 5432 -k {self.directory}"
        self.run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=fast")

    def url(self, database="postgres", password=PASSWORD):
        return f"postgresql://tester:{password}@{quote(str(self.directory), '')}:5432/{database}"

    def new_database(self, options=""):
        import psycopg

        name = f"test_{next(self.numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def new_schema(self):
        """As empty as a new database, and much quicker to make."""
        import psycopg

        name = f"test_{next(self.numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments, "--pgdata=data"]
        done = subprocess.run(
            command, cwd=self.directory, capture_output=True, text=True, **self.account
        )
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def running_server(programs):
    # Not under pytest's directory, which only its owner may enter and is long for a socket.
    with tempfile.TemporaryDirectory(prefix="chatcodec-pg-") as directory:
        server = Server(programs, Path(directory))
        server.create()
        server.start()
        try:
            yield server
        finally:
            server.stop()
