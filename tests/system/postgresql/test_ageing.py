"""What a database meets over months: replaced connections, long transactions, maintenance, and a
wall clock that jumps."""

import time

import pytest

from support.load import LockHolder, until_served
from support.waiting import eventually, in_background

HOUR_S = 3600


def end_leaders_backends(database):
    database.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity, leader WHERE "
                 "starts_with(application_name, 'pgkeeper ' || lpad(to_hex(holder), 16, '0'))")


@pytest.mark.release_only
def test_a_silent_session_ends_though_backends_are_often_ended(start_gateway):
    leader = start_gateway("--lease-ms", 5000)
    follower = start_gateway(database=leader.database)
    with LockHolder(leader, follower) as holder:
        renewed = time.monotonic()
        follower.api.post("/v1/locks/silent", session=follower.api.open_session(2500), expect=200)

        def is_released():
            end_leaders_backends(leader.database)
            time.sleep(1.2)
            return not until_served(follower.api.get, "/v1/locks/silent")["holder"]

        eventually(is_released, "the silent session to end", timeout=20)
        assert time.monotonic() - renewed > 2.5
        holder.verify(follower)
    assert "leading" not in follower.log


@pytest.mark.release_only
def test_a_session_that_pings_a_follower_outlives_a_lock_on_the_log(start_gateway):
    leader = start_gateway()
    follower = start_gateway(database=leader.database)
    with LockHolder(follower) as holder:
        with leader.database.holding("LOCK TABLE log IN ACCESS EXCLUSIVE MODE"):
            follower.wait_for_log("lock timeout")
            time.sleep(holder.TIMEOUT_S + 1)
            follower.api.post("/v1/ping", session=holder.token, expect=200)
        holder.verify(follower)


def test_a_vacuum_that_moves_the_leaders_row_loses_nothing(start_gateway):
    gateway = start_gateway("--lease-ms", 600_000)
    database = gateway.database
    session = gateway.api.open_session()
    grant = gateway.api.post("/v1/locks/held", session=session, expect=200)
    place = database.sql("SELECT ctid FROM leader")
    database.sql("VACUUM (FULL, FREEZE) leader, log, snapshot, tree")
    assert database.sql("SELECT ctid FROM leader") != place

    assert until_served(gateway.api.put, "/v1/nodes/a").zxid == grant.zxid + 1
    assert gateway.api.post("/v1/locks/held", session=session).json == grant.json
    assert "pgkeeper restored" not in gateway.log


def test_the_fence_passes_over_the_dead_versions_of_its_row(start_gateway):
    gateway = start_gateway("--lease-ms", 600_000)
    database = gateway.database
    gateway.stop()
    with database.holding("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM tree"):
        database.sql("""
            DO $$DECLARE place tid := (SELECT ctid FROM leader);
            BEGIN FOR i IN 1..10000 LOOP
                UPDATE leader SET beat = beat + 1 WHERE ctid = place RETURNING ctid INTO place;
            END LOOP; END$$;
            CREATE TABLE pages (moment text, fetched bigint);
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
                INSERT INTO pages
                    SELECT TG_WHEN, pg_stat_get_xact_blocks_fetched('leader'::regclass);
                RETURN NULL; END$$;
            CREATE TRIGGER before BEFORE INSERT ON log EXECUTE FUNCTION note();
            CREATE TRIGGER after AFTER INSERT ON log EXECUTE FUNCTION note()""")
        gateway.start()
        gateway.api.post("/v1/nodes/a", expect=201)
        assert database.sql("SELECT pg_relation_size('leader') > 50 * 8192") == [(True,)]
    pages = dict(database.sql("SELECT * FROM pages"))
    assert 0 < pages["AFTER"] - pages["BEFORE"] <= 4


def test_a_cover_whose_wait_for_the_standby_is_cancelled_covers_nothing(pair, start_gateway):
    gateway = start_gateway("--lease-ms", 600_000, database=pair.new_database())
    pair.standby.stop()
    time.sleep(0.2)
    read = in_background(gateway.api.get, "/v1/nodes/")
    (pid,), = eventually(lambda: pair.waiting_commits("lease"), "the cover to wait")
    pair.primary.sql("SELECT pg_cancel_backend(%s)", pid)
    (pid,), = eventually(lambda: set(pair.waiting_commits("lease")) - {(pid,)}, "the takeover")
    pair.primary.sql("SELECT pg_cancel_backend(%s)", pid)

    assert read.result().code == "unavailable"
    assert gateway.log.count("leading from") == 1


@pytest.mark.release_only
@pytest.mark.parametrize("restarts", [False, True], ids=["running", "restarted meanwhile"])
def test_a_jump_ahead_ends_no_key_node_or_history(wall_clock, start_gateway, restarts):
    gateway = start_gateway(clock=wall_clock)
    api = gateway.api

    def enqueue():
        return api.post("/v1/nodes/job-?sequential", headers={"Idempotency-Key": "once"})

    first = enqueue()
    api.post("/v1/nodes/ttl?ttl_ms=600000", expect=201)
    api.post("/v1/snapshots", expect=200)
    wall_clock.set(40 * 24 * HOUR_S)
    if restarts:
        gateway.restart(kill=True)
    assert api.post("/v1/nodes/later", expect=201)["stat"]["ctime"] / 1000 > time.time() + HOUR_S
    api.post("/v1/nodes/brief?ttl_ms=1", expect=201)
    eventually(lambda: api.get("/v1/nodes/brief").status == 404, "the reaper to have run")
    api.post("/v1/snapshots", expect=200)
    wall_clock.set(0)
    gateway.restart(kill=True)

    assert enqueue()["path"] == first["path"]
    api.get("/v1/nodes/ttl", expect=200)
    assert api.get(f"/v1/history{first['path']}", expect=200)["events"]


@pytest.mark.release_only
def test_a_jump_back_neither_keeps_a_node_nor_ages_history(wall_clock, start_gateway):
    api = start_gateway(clock=wall_clock).api
    api.post("/v1/nodes/brief?ttl_ms=500", expect=201)
    wall_clock.set(-40 * 24 * HOUR_S)
    eventually(lambda: api.get("/v1/nodes/brief").status == 404, "the node to end")
    api.post("/v1/nodes/ttl?ttl_ms=600000", expect=201)
    api.post("/v1/snapshots", expect=200)
    wall_clock.set(0)
    api.post("/v1/nodes/later", expect=201)
    api.post("/v1/snapshots", expect=200)

    api.get("/v1/nodes/ttl", expect=200)
    assert len(api.get("/v1/history/brief", expect=200)["events"]) == 2
