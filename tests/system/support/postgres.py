"""PostgreSQL clusters of our own on loopback, and a schema in one for each tree."""

import base64
import hashlib
import hmac
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional

import psycopg2

from support.ports import HOST, free_port
from support.processes import (as_user, children_of, is_running, scratch_folder, signal_all, spawn,
                               unprivileged)
from support.waiting import PATIENCE_S, eventually

OWNER = unprivileged("postgres")
Rows = list[tuple[Any, ...]]


def postgres_program(name: str) -> Path:
    """Debian keeps the server's programs off PATH, in a folder for each version."""
    if chosen := os.environ.get("PGKEEPER_POSTGRES_BIN"):
        return Path(chosen, name)
    installed = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return newest or Path(shutil.which(name) or name)


def run_as_owner(*command: Any) -> None:
    done = subprocess.run(as_user(command, OWNER), cwd="/", capture_output=True, text=True)
    assert done.returncode == 0, f"{command[0]} failed: {done.stderr}"


def create_template() -> Path:
    """A folder whose `data` is a new cluster. Copying it is quicker than running initdb again."""
    folder = scratch_folder(OWNER)
    run_as_owner(postgres_program("initdb"), "-D", folder / "data", "-U", "postgres", "-E", "UTF8",
                 "--locale=C", "--no-sync", "--wal-segsize=4", "--auth-local=trust",
                 "--auth-host=scram-sha-256")
    return folder


def query(conninfo: str, statement: str, *parameters: Any) -> Rows:
    with closing(psycopg2.connect(conninfo)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement, parameters or None)
        return list(cursor) if cursor.description is not None else []


def cheap_verifier(password: str) -> str:
    """SCRAM's usual 4,096 rounds are half the cost of a connection. Go's lib/pq needs 1,000."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1000)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    fields = salt, stored_key, hmac.digest(salted, b"Server Key", "sha256")
    texts = [base64.b64encode(field).decode() for field in fields]
    return "SCRAM-SHA-256$1000:{}${}:{}".format(*texts)


class Postgres:
    """A cluster. Its superuser gets in by the socket alone; others by TCP and a password."""

    def __init__(self) -> None:
        self.folder = scratch_folder(OWNER)
        self.data = self.folder / "data"
        self.log_file = self.folder / "log"
        self.port = free_port()
        self.superuser = f"host={self.folder} port={self.port} user=postgres dbname=postgres"
        self._process: Optional[subprocess.Popen[bytes]] = None
        self._frozen: list[int] = []

    @classmethod
    def from_template(cls, template: Path) -> "Postgres":
        cluster = cls()
        run_as_owner("cp", "-a", template / "data", cluster.data)
        cluster.start()
        return cluster

    def new_standby(self) -> "Postgres":
        """A running replica that streams from this cluster under the name `standby`."""
        standby = Postgres()
        standby.copy_from(self)
        standby.follow(self)
        return standby

    @contextmanager
    def new_copy(self) -> Iterator["Postgres"]:
        """A base backup of this cluster, which is not started, for the length of the block."""
        copy = Postgres()
        try:
            copy.copy_from(self)
            yield copy
        finally:
            copy.remove()

    def upgrade(self) -> None:
        """Moves the data into a new cluster with pg_upgrade, and starts that."""
        self.stop()
        template, old = create_template(), self.folder / "old"
        self.data.rename(old)
        (template / "data").rename(self.data)
        template.rmdir()
        programs = postgres_program("postgres").parent
        run_as_owner("env", "-C", self.folder, programs / "pg_upgrade", "-b", programs, "-B",
                     programs, "-d", old, "-D", self.data, "-U", "postgres", "-p", str(self.port),
                     "-P", str(self.port))
        self.start()

    def copy_from(self, primary: "Postgres") -> None:
        """Replaces the data of this cluster, which is stopped."""
        shutil.rmtree(self.data, ignore_errors=True)
        run_as_owner(postgres_program("pg_basebackup"), "-D", self.data, "--no-sync",
                     "--checkpoint=fast", "--no-manifest", "-d", primary.superuser)

    def follow(self, primary: "Postgres", name: str = "standby") -> None:
        """Starts as its replica. This cluster must have no WAL that the other lacks."""
        with (self.data / "postgresql.auto.conf").open("a") as settings:
            settings.write(f"primary_conninfo = '{primary.superuser} application_name={name}'\n")
        run_as_owner("touch", self.data / "standby.signal")
        self.start()

    def promote(self) -> None:
        self.sql("SELECT pg_promote(wait => false)")
        eventually(lambda: self.sql("SELECT pg_is_in_recovery()") == [(False,)], "the promotion")

    @property
    def running(self) -> bool:
        return self._process is not None

    def start(self) -> None:
        self._process = process = spawn(
            [postgres_program("postgres"), "-D", self.data, "-p", str(self.port), "-h", HOST,
             "-k", self.folder, "-c", "max_connections=200", "-c", "shared_buffers=32MB",
             # Neither leaves anything behind after a kill.
             "-c", "shared_memory_type=mmap", "-c", "dynamic_shared_memory_type=mmap"],
            self.log_file, OWNER)

        def accepts() -> bool:
            assert process.poll() is None, f"PostgreSQL exited:\n{self.log_file.read_text()}"
            try:
                return bool(self.sql("SELECT 1"))
            except psycopg2.OperationalError:
                return False

        eventually(accepts, "PostgreSQL to start")

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """SIGINT is PostgreSQL's fast shutdown; SIGQUIT skips the checkpoint."""
        if self._process:
            self.thaw()
            self._process.send_signal(how)
            self._process.wait(PATIENCE_S)
            self._process = None

    def kill(self) -> None:
        """kill -9 of every process of the cluster at once."""
        assert self._process
        self.freeze()
        pids, self._frozen = self._frozen, []
        signal_all(pids, signal.SIGKILL)
        self._process.wait(PATIENCE_S)
        self._process = None
        eventually(lambda: not any(map(is_running, pids)), "PostgreSQL's processes to end")

    def freeze(self) -> None:
        assert self._process
        self._process.send_signal(signal.SIGSTOP)
        # Once it has stopped it starts no more children.
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self._frozen = [self._process.pid, *children_of(self._process.pid)]
        signal_all(self._frozen, signal.SIGSTOP)

    def thaw(self) -> None:
        signal_all(self._frozen, signal.SIGCONT)
        self._frozen = []

    def limit_file_size(self, limit: str) -> None:
        """No file grows past so many bytes, as on a full disk, until it is "unlimited" again."""
        assert self._process
        # The server comes first, so that any process it starts meanwhile inherits the limit.
        run_as_owner("prlimit", f"--pid={self._process.pid}", f"--fsize={limit}:")
        for pid in children_of(self._process.pid):
            with suppress(AssertionError):  # It has ended.
                run_as_owner("prlimit", f"--pid={pid}", f"--fsize={limit}:")

    def remove(self) -> None:
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def sql(self, statement: str, *parameters: Any) -> Rows:
        return query(self.superuser, statement, *parameters)

    def configure(self, setting: str, value: str) -> None:
        self.sql(f"ALTER SYSTEM SET {setting} = %s", value)
        self.sql("SELECT pg_reload_conf()")
        eventually(lambda: self.sql(f"SHOW {setting}") == [(value,)], f"{setting} to change")

    def new_database(self) -> "Database":
        database = Database(self, f"tree_{secrets.token_hex(4)}", secrets.token_hex(12))
        self.sql(f"CREATE ROLE {database.schema} LOGIN PASSWORD %s;"
                 f"CREATE SCHEMA AUTHORIZATION {database.schema}",
                 cheap_verifier(database.password))
        return database


@dataclass(frozen=True)
class Database:
    """Where one tree is kept: an empty schema, and a role of the same name that owns no more."""

    postgres: Postgres
    schema: str
    password: str

    def conninfo(self, *ports: int) -> str:
        """For `--db`. Give ports to go through a proxy, or to name several servers."""
        ports = ports or (self.postgres.port,)
        return (f"host={','.join(HOST for _ in ports)} port={','.join(map(str, ports))} "
                f"dbname=postgres user={self.schema} password={self.password}")

    def sql(self, statement: str, *parameters: Any) -> Rows:
        """Runs as the tree's role, whose search path begins with the tree's schema."""
        return query(self._own_conninfo(), statement, *parameters)

    def connect(self) -> Any:
        """A psycopg2 connection, for holding a transaction open."""
        return psycopg2.connect(self._own_conninfo())

    @contextmanager
    def holding(self, statement: str) -> Iterator[None]:
        """Keeps the statement's transaction, and so its locks, for the length of the block."""
        with closing(self.connect()) as connection:
            connection.cursor().execute(statement)
            yield

    def wait_until_blocked(self, job: str) -> None:
        """Until a gateway's connection for that job, such as "commit", waits for a lock."""
        eventually(lambda: self.sql(
            "SELECT FROM pg_stat_activity WHERE usename = user AND wait_event_type = 'Lock' "
            "AND application_name LIKE %s", f"pgkeeper % {job}"), f"the {job} to be blocked")

    def _own_conninfo(self) -> str:
        return self.conninfo()
