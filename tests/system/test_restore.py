"""PostgreSQL's own failover, and what follows when it has lost commits."""

import subprocess

import pytest

from support.gateway import run_pgkeeper
from support.load import LockHolder, Writers, attempt, until_served
from support.postgres import Database, postgres_program
from support.waiting import eventually

pytestmark = pytest.mark.concurrent


@pytest.fixture
def replicated(own_postgres):
    """A tree's database on the primary, and the same on its standby."""
    database = own_postgres.new_database()
    standby = own_postgres.new_standby()
    yield database, Database(standby, database.schema, database.password)
    standby.remove()


def start_pair(start_gateway, primary, standby):
    # The standby comes first, so the gateways have to pass it over.
    conninfo = primary.conninfo(standby.postgres.port, primary.postgres.port)
    return [start_gateway("--snap-count", 50, database=primary, conninfo=conninfo)
            for _ in range(2)]


def promote(standby):
    assert standby.postgres.sql("SELECT pg_promote()") == [(True,)]


def take_lock(gateway):
    token = gateway.api.open_session()
    fence = gateway.api.post("/v1/locks/lock", session=token, expect=200)["fence"]
    gateway.api.delete("/v1/locks/lock", session=token, expect=200)
    return fence


def assert_halted(gateways):
    for gateway in gateways:
        eventually(lambda: "pgkeeper restored" in gateway.api.get("/readyz").text,
                   "the gateway to name the command")
        gateway.wait_for_log("pgkeeper restored")
        assert gateway.api.post("/v1/nodes/grafted").code == "unavailable"
        assert gateway.api.get("/v1/nodes/kept").code == "unavailable"


def declare_restored(database):
    done = run_pgkeeper("restored", "--db", database.conninfo(), "--schema", database.schema)
    assert done.returncode == 0, done.stderr


def assert_begun_anew(gateways, token, lost_fence):
    for gateway in gateways:
        gateway.wait_ready()
        api = gateway.api
        assert until_served(api.get, "/v1/nodes/kept?raw").text == "kept"
        assert api.get("/v1/nodes/lost").code == api.get("/v1/nodes/ephemeral").code == "no_node"
        assert api.post("/v1/ping", session=token).code == "session_expired"
        for cursor in (1, lost_fence):
            assert api.get(f"/v1/watch/kept?after={cursor}").code == "compacted"
        assert take_lock(gateway) > lost_fence


def write_what_is_kept(gateway):
    token = gateway.api.open_session()
    gateway.api.post("/v1/nodes/kept", "kept", expect=201)
    gateway.api.post("/v1/nodes/ephemeral?ephemeral", session=token, expect=201)
    return token


def write_what_is_lost(gateway):
    gateway.api.post("/v1/nodes/lost", expect=201)
    return take_lock(gateway)


def dump(database):
    return subprocess.run([postgres_program("pg_dump"), "--clean", "--schema", database.schema,
                           database.postgres.superuser], check=True, capture_output=True).stdout


def restore(database, script):
    def succeeds():  # It can lose a deadlock to a running gateway.
        return not subprocess.run(
            [postgres_program("psql"), "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-",
             database.postgres.superuser], input=script, stdout=subprocess.DEVNULL).returncode

    eventually(succeeds, "the restore")


def test_promoting_a_synchronous_standby_loses_nothing(replicated, start_gateway):
    primary, standby = replicated
    primary.postgres.configure("synchronous_standby_names", "standby")
    eventually(lambda: primary.postgres.sql("SELECT sync_state FROM pg_stat_replication")
               == [("sync",)])
    gateways = start_pair(start_gateway, primary, standby)

    with LockHolder(*gateways) as holder, Writers(*gateways) as writers:
        writers.wait_for(200)
        primary.postgres.kill()
        promote(standby)
        for gateway in gateways:
            until_served(gateway.api.put, "/v1/nodes/after")
            holder.verify(gateway)
        writers.wait_for()
    for gateway in gateways:
        writers.verify(gateway)


def test_nothing_is_shown_that_the_synchronous_standby_lacks(replicated, start_gateway):
    primary, standby = replicated
    primary.postgres.configure("synchronous_standby_names", "standby")
    gateways = start_pair(start_gateway, primary, standby)
    gateways[0].api.post("/v1/nodes/kept", expect=201)
    standby.postgres.stop()

    # Ending a backend that waits for the standby makes its commit visible on the primary alone.
    reply = attempt(gateways[0].client(timeout=2).post, "/v1/nodes/unreplicated")
    assert not reply or reply.status in (503, 504)
    primary.postgres.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                         "WHERE wait_event = 'SyncRep'")
    for gateway in gateways:
        gateway.wait_unready()
        assert gateway.api.get("/v1/nodes/unreplicated?stale").code == "no_node"

    primary.postgres.kill()
    standby.postgres.start()
    promote(standby)
    for gateway in gateways:
        assert until_served(gateway.api.get, "/v1/nodes/unreplicated").code == "no_node"


def test_promoting_a_lagging_standby_halts_the_gateways_until_restored(replicated, start_gateway):
    primary, standby = replicated
    gateways = start_pair(start_gateway, primary, standby)
    token = write_what_is_kept(gateways[0])
    eventually(lambda: primary.postgres.sql(
        "SELECT FROM pg_stat_replication WHERE flush_lsn >= pg_current_wal_flush_lsn()"))
    standby.postgres.stop()
    lost_fence = write_what_is_lost(gateways[1])
    primary.postgres.kill()
    standby.postgres.start()
    promote(standby)

    assert_halted(gateways)
    gateways.append(start_gateway(database=standby, wait=False))  # It remembers nothing.
    gateways[-1].wait_listening()
    assert_halted(gateways)
    declare_restored(standby)
    assert_begun_anew(gateways, token, lost_fence)


def test_restoring_a_dump_halts_the_gateways_until_restored(database, start_gateway):
    gateways = [start_gateway(database=database) for _ in range(2)]
    token = write_what_is_kept(gateways[0])
    script = dump(database)
    lost_fence = write_what_is_lost(gateways[1])
    restore(database, script)

    assert_halted(gateways)
    declare_restored(database)
    assert_begun_anew(gateways, token, lost_fence)


def test_one_dump_restored_twice_never_repeats_a_fence(database, start_gateway):
    gateway = start_gateway(database=database)
    token = write_what_is_kept(gateway)
    script = dump(database)
    for _ in range(2):
        lost_fence = write_what_is_lost(gateway)
        gateway.stop()
        restore(database, script)
        declare_restored(database)
        gateway.start()
        assert_begun_anew([gateway], token, lost_fence)


def test_an_idle_leader_notices_a_restore_that_brings_its_own_lease_back(database, start_gateway):
    # The lease is long enough for no renewal to fall between the dump and the restore.
    gateway = start_gateway("--lease-ms", 12_000, database=database)
    write_what_is_kept(gateway)
    script = dump(database)
    write_what_is_lost(gateway)
    restore(database, script)
    assert_halted([gateway])


def test_a_dump_taken_just_after_restored_never_repeats_a_fence(database, start_gateway):
    start_gateway(database=database).stop()
    declare_restored(database)
    gateway = start_gateway(database=database)
    token = write_what_is_kept(gateway)
    script = dump(database)
    for _ in range(2):
        lost_fence = write_what_is_lost(gateway)
        restore(database, script)
        assert_halted([gateway])
        declare_restored(database)
        assert_begun_anew([gateway], token, lost_fence)
    assert "no link to the leader" not in gateway.log


def test_the_log_before_restored_stays_for_sql_until_retention_trims_it(database, start_gateway):
    gateway = start_gateway(database=database)
    gateway.api.post("/v1/nodes/old", expect=201)
    gateway.stop()
    declare_restored(database)
    gateway.start()
    gateway.api.post("/v1/nodes/new", expect=201)
    gateway.api.post("/v1/snapshots", expect=200)
    assert database.sql("SELECT path FROM changes WHERE op = 'create' ORDER BY zxid") == [
        ("/old",), ("/new",)]
    assert gateway.api.get("/v1/history/old", expect=200)["events"] == []

    gateway.flags += ["--retain-bytes", "1"]
    gateway.restart()
    gateway.api.post("/v1/nodes/newest", expect=201)
    gateway.api.post("/v1/snapshots", expect=200)
    assert database.sql("SELECT path FROM changes") == [("/newest",)]
    gateway.restart(kill=True)
    gateway.api.get("/v1/nodes/old", expect=200)


def test_restored_needs_a_tree(database):
    done = run_pgkeeper("restored", "--db", database.conninfo(), "--schema", database.schema)
    assert done.returncode == 1 and database.schema in done.stderr
    assert database.sql("SELECT FROM pg_tables WHERE schemaname = user") == []
