"""Without --db the gateway runs a PostgreSQL of its own."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from support import BINARY
from support.load import Writers
from support.postgres import OWNER, postgres_program
from support.processes import (as_user, children_of, is_running, scratch_folder, signal_all, spawn,
                               unprivileged)
from support.waiting import eventually


@pytest.fixture
def home():
    """A folder of an ordinary user's, with a binary that this user can reach."""
    folder = scratch_folder(unprivileged("nobody"))
    folder.chmod(0o755)
    shutil.copy(BINARY, folder)
    yield folder
    shutil.rmtree(folder)


def postmaster(data_dir):
    return int((data_dir / "postgres/postmaster.pid").read_text().split()[0])


def psql(gateway, statement, user=None):
    """Runs the command that the gateway printed."""
    command = gateway.wait_for_log(r"(?m)(\S+=\S+ )*\S*psql .*$")[0]
    return subprocess.run(as_user(["sh", "-c", f"{command} -At"], user), input=statement, cwd="/",
                          text=True, capture_output=True, check=True).stdout.splitlines()


def test_the_first_caller_waits_for_the_start_and_is_not_refused(home, start_gateway):
    gateway = start_gateway("--data-dir", home / "data", database=None, wait=False)
    assert eventually(gateway.readiness, "the first answer") == 200
    gateway.api.put("/v1/nodes/first", "at once", expect=201)


@pytest.mark.concurrent
def test_it_comes_back_after_kill_9_of_either_process(home, start_gateway):
    data_dir = home / "new folder's/data"
    gateway = start_gateway("--data-dir", data_dir, "--snap-count", 50, "--lease-ms", 60_000,
                            database=None)
    assert gateway.url in gateway.log
    assert psql(gateway, "SHOW fsync; SHOW listen_addresses;") == ["on", ""]
    assert (data_dir / "postgres").stat().st_mode & 0o077 == 0

    with Writers(gateway) as writers:
        writers.wait_for()
        killed = postmaster(data_dir)
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: "in epoch 2" in gateway.log, "the gateway to lead again")
        writers.wait_for()
        assert postmaster(data_dir) != killed

        gateway.restart(kill=True)  # Waiting out the lease would be too slow for this.
        writers.wait_for()

        server = postmaster(data_dir)
        signal_all([gateway.pid, server, *children_of(server)], signal.SIGKILL)
        gateway.wait_for_exit()
        gateway.start()
        writers.wait_for()
    writers.verify(gateway)

    server = postmaster(data_dir)
    gateway.stop()
    assert not is_running(server)
    assert not (data_dir / "postgres/postmaster.pid").exists()


def test_an_ordinary_user_gets_one_in_the_xdg_folder_and_only_one(home, start_gateway):
    user = unprivileged("nobody")
    options = {"database": None, "user": user, "binary": home / BINARY.name,
               "env": {"XDG_DATA_HOME": str(home / "share")}}
    gateway = start_gateway(**options)
    gateway.api.post("/v1/nodes/a", "kept", expect=201)
    assert psql(gateway, "SELECT op, path FROM changes", user) == ["create|/a"]

    second = start_gateway(wait=False, **options)
    assert second.wait_for_exit() == 1
    assert str(home / "share/pgkeeper") in second.log
    gateway.api.post("/v1/nodes/b", expect=201)

    os.killpg(gateway.pid, signal.SIGINT)  # As Ctrl-C does.
    assert gateway.wait_for_exit() == 0
    assert not re.search("WARN|ERROR", gateway.log)
    gateway.start()
    assert gateway.api.get("/v1/nodes/a?raw").text == "kept"


def test_a_folder_that_cannot_be_made_is_named(home, start_gateway):
    data_dir = home / BINARY.name / "data"
    gateway = start_gateway("--data-dir", data_dir, database=None, wait=False)
    assert gateway.wait_for_exit() == 1
    assert str(data_dir) in gateway.log


def test_files_that_are_no_cluster_are_left_alone(home, start_gateway):
    precious = home / "postgres/precious"
    precious.parent.mkdir()
    precious.write_text("mine")
    gateway = start_gateway("--data-dir", home, database=None, wait=False)
    assert gateway.wait_for_exit() == 1
    assert str(precious.parent) in gateway.log
    assert precious.read_text() == "mine"


def test_neither_an_awkward_folder_nor_another_databases_variables_get_in_the_way(
        home, start_gateway):
    data_dir = home / ("too long, for a socket " * 5)
    gateway = start_gateway("--data-dir", data_dir, database=None, env={
        "PGHOST": "/nonexistent", "PGPORT": "1", "PGUSER": "other", "PGDATABASE": "other",
        "PGDATA": "/nonexistent", "PGSSLMODE": "verify-full", "PGSERVICE": "other",
        "PGOPTIONS": "-c default_transaction_read_only=on"})
    gateway.api.post("/v1/nodes/a", expect=201)
    assert psql(gateway, "SELECT path FROM changes") == ["/a"]


def test_a_kill_during_creation_is_mended_and_a_bad_setting_is_quoted(home, start_gateway):
    gateway = start_gateway("--data-dir", home, database=None, wait=False)
    eventually((home / "postgres.new/PG_VERSION").exists, "initdb to begin")
    gateway.restart(kill=True)
    gateway.api.post("/v1/nodes/a", expect=201)
    gateway.stop()

    with open(home / "postgres/postgresql.conf", "a") as settings:
        settings.write("shared_buffers = plenty\n")
    gateway.start(wait=False)
    assert gateway.wait_for_exit() == 1
    assert re.search("ERROR .*postgres.log.*plenty", gateway.log)


def test_it_starts_whatever_a_crash_left_in_the_lock_files(home, start_gateway):
    gateway = start_gateway("--data-dir", home, database=None)
    gateway.api.post("/v1/nodes/kept", expect=201)
    version = subprocess.check_output([postgres_program("postgres"), "--version"], text=True)
    assert f" {(home / 'postgres/PG_VERSION').read_text().strip()}." in version
    # It has a recorded process id and works in the folder, but it is no server.
    with spawn(["env", "-C", home / "postgres", "sleep", "300"], home / "log", OWNER) as stranger:
        try:
            for left in ["", "\0" * 90, "pid\n", f"{stranger.pid}\n{home}/postgres\n1\n5432\n"]:
                gateway.stop()
                for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
                    (home / "postgres" / name).write_text(left)
                gateway.start()
                gateway.api.get("/v1/nodes/kept", expect=200)
        finally:
            stranger.kill()
    gateway.stop()


def test_it_never_starts_beside_a_server_started_by_hand(home, own_postgres, start_gateway):
    own_postgres.stop()
    own_postgres.data = own_postgres.data.rename(home / "postgres")
    own_postgres.start()
    pid_file = home / "postgres/postmaster.pid"
    whole = pid_file.read_text()
    # In a container root may not look at another user's processes.
    blind = ["setpriv", "--bounding-set=-sys_ptrace"] if OWNER else []
    for text, wrapper in [(whole, []), (whole, blind), ("", [])]:
        pid_file.write_text(text)
        gateway = start_gateway("--data-dir", home, database=None, wait=False, wrapper=wrapper)
        assert gateway.wait_for_exit() == 1
        assert pid_file.read_text() == text
        assert own_postgres.sql("SELECT 1") == [(1,)]
    own_postgres.stop()
