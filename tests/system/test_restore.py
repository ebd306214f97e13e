"""Restores of a dump, which gateways recover from by themselves, and `pgkeeper restored`."""

import shutil
import subprocess
import time

import pytest

from support import BINARY, losses
from support.gateway import environment, run_pgkeeper
from support.load import until_served
from support.losses import (SESSION_MS, assert_recovered, await_recovery,
                            write_what_is_kept, write_what_is_lost)
from support.postgres import Database, run_as_owner
from support.waiting import eventually

pytestmark = pytest.mark.concurrent_long


def declare_restored(database, *flags):
    done = run_pgkeeper("restored", "--db", database.conninfo(), "--schema", database.schema,
                        *flags)
    assert done.returncode == 0, done.stderr


def dump(database, *flags):
    return losses.dump(database.postgres, database.schema, *flags)


def restore(database, script):
    losses.restore(database.postgres, script)


@pytest.mark.concurrent
def test_running_gateways_recover_from_a_restore_and_say_so(database, start_gateway):
    gateways = [start_gateway(database=database) for _ in range(2)]
    token = write_what_is_kept(gateways[0])
    script, kept_zxid = dump(database), gateways[0].api.stats()["zxid"]
    gateways[0].api.open_session(2 * SESSION_MS)
    holder = write_what_is_lost(gateways[1], token)
    assert gateways[1].api.get(f"/v1/nodes/lost?at={holder.fence - 1}").status == 200
    restore(database, script)

    recovery = await_recovery(gateways[1], holder.fence)
    assert (recovery["kept_zxid"], recovery["lost_zxid"]) == (kept_zxid, holder.fence)
    assert recovery["hold_ms"] == 2 * SESSION_MS
    assert gateways[1].api.get(f"/v1/nodes/lost?at={holder.fence - 1}").code == "compacted"
    metrics = gateways[1].api.get("/metrics").text
    assert f"pgkeeper_recovery_time_seconds {recovery['time'] // 1000}\n" in metrics
    assert "pgkeeper_recovery_holds_locks 1\n" in metrics
    assert recovery["detail"] in run_pgkeeper("status", "--url", gateways[1].url).stdout
    assert_recovered(gateways, holder, "restore")
    for gateway in gateways:
        gateway.wait_for_log(f"ERROR.*{recovery['detail']}")


def test_one_dump_restored_twice_without_survivors_never_repeats_a_fence(database, start_gateway):
    gateway = start_gateway(database=database)
    token = write_what_is_kept(gateway)
    script = dump(database)
    holder = write_what_is_lost(gateway, token)
    for _ in range(2):
        gateway.kill()
        restore(database, script)
        gateway.start()
        holder = holder._replace(fence=assert_recovered([gateway], holder, "restore"))


def test_a_restore_of_only_the_rows_is_noticed(database, start_gateway):
    gateway = start_gateway(database=database)
    token = write_what_is_kept(gateway)
    script = dump(database, "--data-only")
    holder = write_what_is_lost(gateway, token)
    gateway.stop()
    for table, in database.sql("SELECT tablename FROM pg_tables WHERE schemaname = user"):
        database.sql(f"DELETE FROM {table}")
    restore(database, script)
    gateway.start()
    assert_recovered([gateway], holder, "restore")


def test_an_idle_leader_notices_a_restore_that_brings_its_own_lease_back(database, start_gateway):
    # The lease is long enough for no renewal to fall between the dump and the restore.
    gateway = start_gateway("--lease-ms", 12_000, database=database)
    token = write_what_is_kept(gateway)
    script = dump(database)
    holder = write_what_is_lost(gateway, token)
    restore(database, script)
    assert_recovered([gateway], holder, "restore")


def test_a_restore_lets_no_append_through_though_it_brings_the_epoch_back(database, start_gateway):
    gateway = start_gateway("--lease-ms", 60_000, database=database)
    write_what_is_kept(gateway)
    restore(database, dump(database))
    zxid = gateway.api.get("/v1/stats")["zxid"]
    until_served(gateway.api.put, "/v1/nodes/after")
    assert gateway.api.stats()["durability"]["recovery"]["kept_zxid"] == zxid


@pytest.mark.parametrize("how", ["dump", "files"])
def test_a_gateway_on_a_copy_leaves_the_original_alone(own_postgres, start_gateway, how):
    original = start_gateway("--lease-ms", 2000, database=own_postgres.new_database())
    original.api.post("/v1/nodes/a", "original", expect=201)
    with own_postgres.new_copy() as server:
        server.start()
        copy = Database(server, original.database.schema, original.database.password)
        if how == "dump":
            restore(copy, dump(original.database))
        rehearsal = start_gateway(database=copy)
        rehearsal.api.put("/v1/nodes/a", "rehearsed", expect=200)
        rehearsal.stop()
    assert original.api.get("/v1/nodes/a?raw").text == "original"
    assert "has joined" not in original.log


def test_files_copied_back_under_a_running_gateway_are_noticed(own_postgres, start_gateway):
    gateway = start_gateway(database=own_postgres.new_database())
    token = write_what_is_kept(gateway)
    with own_postgres.new_copy() as backup:
        holder = write_what_is_lost(gateway, token)
        own_postgres.kill()
        shutil.rmtree(own_postgres.data)
        run_as_owner("cp", "-a", backup.data, own_postgres.data)
    own_postgres.start()
    assert_recovered([gateway], holder, "short_log")


@pytest.mark.release_only
def test_after_restored_a_lock_passes_on_only_when_its_holder_must_have_given_up(start_gateway):
    gateway = start_gateway()
    api = gateway.api
    holder = write_what_is_lost(gateway, write_what_is_kept(gateway))
    declared = time.monotonic()
    declare_restored(gateway.database)
    await_recovery(gateway, holder.fence)
    assert api.post("/v1/ping", session=holder.token).code == "session_expired"

    # Nobody holds this one in the tree, but somebody may in the part of the log that was lost.
    rival = api.open_session()
    assert api.post("/v1/locks/other?slots=2&wait_ms=10", session=rival).code == "lock_busy"
    grant = gateway.client(timeout=90).post("/v1/locks/other?slots=2&wait_ms=80000", session=rival,
                                            expect=200)
    assert time.monotonic() - declared >= SESSION_MS / 1000 and grant["fence"] > holder.fence
    eventually(lambda: api.post("/v1/locks/lock", session=rival).status == 200)
    api.post("/v1/nodes/ephemeral?ephemeral", session=rival, expect=201)
    assert not api.stats()["durability"]["recovery"]["holds_locks"]


def test_restored_now_frees_every_lock_at_once(start_gateway):
    gateway = start_gateway()
    holder = write_what_is_lost(gateway, write_what_is_kept(gateway))
    declare_restored(gateway.database, "--now")
    assert await_recovery(gateway, holder.fence)["cause"] == "declared"
    assert gateway.api.get("/v1/nodes/ephemeral").code == "no_node"
    assert gateway.api.post("/v1/locks/lock", session=gateway.api.open_session(),
                            expect=200)["fence"] > holder.fence


@pytest.mark.release_only
@pytest.mark.parametrize("skew_s", [-60, 3600])
def test_fences_rise_whatever_the_clock_of_restored_says(database, start_gateway, wall_clock,
                                                         skew_s):
    start_gateway(database=database).stop()
    declare_restored(database, "--now")
    script = dump(database)
    wall_clock.set(skew_s)
    subprocess.run([*wall_clock.wrapper, BINARY, "restored", "--db", database.conninfo(),
                    "--schema", database.schema], env=environment(), check=True)
    [(first,)] = database.sql("SELECT zxid FROM recovery")
    restore(database, script)
    declare_restored(database)
    assert database.sql("SELECT zxid > %s FROM recovery", first) == [(True,)]


def test_fences_rise_in_a_tree_whose_zxids_are_ahead_of_the_clock(database, start_gateway):
    start_gateway(database=database).stop()
    database.sql("INSERT INTO witnesses VALUES (1, now(), 1::bigint << 52, 0, 0, '{}')")
    declare_restored(database, "--now")
    scripts, zxids = [], []
    for _ in range(2):
        scripts.append(dump(database))
        declare_restored(database, "--now")
    for script in scripts * 2:
        restore(database, script)
        declare_restored(database, "--now")
        zxids += database.sql("SELECT zxid FROM recovery")
    assert zxids == sorted(set(zxids)) and zxids[0][0] > 1 << 52


def test_the_log_before_restored_stays_for_sql_until_retention_trims_it(database, start_gateway):
    gateway = start_gateway(database=database)
    gateway.api.post("/v1/nodes/old", expect=201)
    gateway.stop()
    declare_restored(database, "--now")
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


def test_the_place_that_holds_a_lock_back_is_never_shown(start_gateway):
    gateway = start_gateway()
    api, database, zxid = gateway.api, gateway.database, 0
    kept = api.post("/v1/locks/kept", session=api.open_session(), expect=200)
    for _ in range(2):
        run_pgkeeper("restored", "--db", database.conninfo(), "--schema", database.schema)
        zxid = await_recovery(gateway, zxid)["zxid"]
        rival = api.open_session()
        for lock, holders in [("kept", [kept["node"]]), ("fresh", [])]:
            assert api.post(f"/v1/locks/{lock}?wait_ms=1", session=rival).code == "lock_busy"
            shown = api.get(f"/v1/locks/{lock}?queue")
            assert [holder["node"] for holder in shown["holders"]] == holders
            assert (shown["holding"], shown["waiting"], shown["queue"]) == (len(holders), 0, [])
        assert api.get("/v1/locks")["locks"] == ["/kept"]
