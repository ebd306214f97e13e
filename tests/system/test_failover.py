"""The lease and the fence: another gateway takes over, and the old one can do no harm."""

import time

import pytest
from kazoo.client import KazooClient

from support.gateway import Gateway
from support.load import LockHolder, Writers, until_served
from support.waiting import eventually, in_background

pytestmark = pytest.mark.concurrent


def wait_until_leader(gateway):
    eventually(lambda: gateway.api.get("/v1/stats?stale").json.get("role") == "leader",
               "the gateway to take over")
    gateway.wait_ready()


@pytest.mark.parametrize("harm, repair", [(Gateway.kill, Gateway.start),
                                          (Gateway.freeze, Gateway.thaw),
                                          (Gateway.stop, Gateway.start)],
                         ids=["kill", "freeze", "SIGTERM"])
def test_no_write_session_or_lock_is_lost_with_the_leader(start_gateway, harm, repair):
    leader = start_gateway("--snap-count", 50)
    followers = [start_gateway("--snap-count", 50, database=leader.database) for _ in range(2)]
    everyone = [leader, *followers]
    zk = KazooClient(",".join(member.zk_address for member in everyone), timeout=6,
                     randomize_hosts=False)
    zk.start(60)
    try:
        zk.create("/zk-ephemeral", ephemeral=True)
        with LockHolder(*everyone) as holder, Writers(*everyone, each=2) as writers:
            writers.wait_for()
            harm(leader)
            for follower in followers:
                assert until_served(follower.api.put, "/v1/nodes/after").status in (200, 201)
            writers.wait_for()
            repair(leader)
            leader.wait_ready()
            for member in everyone:
                holder.verify(member)
        assert zk.retry(zk.exists, "/zk-ephemeral").ephemeralOwner == zk.client_id[0]
    finally:
        zk.stop()
        zk.close()
    for member in everyone:
        writers.verify(member)


def test_a_lease_that_was_handed_back_is_not_waited_out(start_gateway):
    leader = start_gateway("--lease-ms", 600_000)
    follower = start_gateway(database=leader.database)
    leader.stop()
    wait_until_leader(follower)
    follower.api.post("/v1/nodes/a", expect=201)


def test_a_silent_leader_is_given_the_stored_lease_and_not_its_successors(start_gateway):
    leader = start_gateway("--lease-ms", 3000)
    follower = start_gateway("--lease-ms", 500, database=leader.database)
    [(beat,)] = leader.database.sql("SELECT beat FROM leader")
    before_last_renewal = time.monotonic()
    eventually(lambda: leader.database.sql("SELECT FROM leader WHERE beat > %s + 1", beat))
    leader.freeze()

    wait_until_leader(follower)
    assert time.monotonic() - before_last_renewal >= 3


def test_a_thawed_leader_answers_nothing_from_what_it_remembers(start_gateway, start_proxy,
                                                                database):
    link = start_proxy(database.postgres.port)
    old = start_gateway(database=database, conninfo=database.conninfo(link.port))
    new = start_gateway(database=database)
    token = old.api.open_session()
    old.api.post("/v1/nodes/a", "old", expect=201)
    old.freeze()
    link.stall()
    wait_until_leader(new)
    new.api.put("/v1/nodes/a", "new", expect=200)
    new.api.delete("/v1/sessions/current", session=token, expect=200)

    read = in_background(old.api.get, "/v1/nodes/a")
    renewal = in_background(old.api.post, "/v1/ping", session=token)
    write = in_background(old.api.put, "/v1/nodes/a?if_version=0", "lost")
    old.thaw()
    assert [call.result().code for call in (read, renewal)] == ["unavailable"] * 2
    # It may have been sent on the stalled link before the gateway gave that up.
    assert write.result().code in ("unavailable", "outcome_unknown")
    link.heal()
    assert until_served(old.api.get, "/v1/nodes/a?raw").text == "new"


def test_the_fence_stops_a_commit_under_an_old_epoch(start_gateway):
    gateway = start_gateway("--lease-ms", 60_000)
    database = gateway.database
    database.sql("""
        CREATE TABLE commit_epochs (path text, epoch bigint);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
            INSERT INTO commit_epochs SELECT NEW.paths[1], epoch FROM leader; RETURN NULL; END$$;
        CREATE TRIGGER note AFTER INSERT ON log FOR EACH ROW EXECUTE FUNCTION note()""")
    with database.connect() as takeover:
        takeover.cursor().execute("UPDATE leader SET epoch = epoch + 1, holder = 1, lease_ms = 0")
        write = in_background(gateway.api.post, "/v1/nodes/fenced")
        database.wait_until_blocked("commit")
    takeover.close()

    # The refused write is made again, under the gateway's next epoch.
    assert write.result().status == 201
    assert database.sql("SELECT path, epoch FROM commit_epochs") == [("/fenced", 3)]


def test_a_takeover_ends_the_old_leaders_stuck_commit(start_gateway):
    old = start_gateway()
    database = old.database
    new = start_gateway(database=database)
    database.sql("""
        CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
        CREATE TRIGGER hang AFTER INSERT ON log FOR EACH ROW WHEN ('/stuck' = ANY (NEW.paths))
            EXECUTE FUNCTION hang()""")
    write = in_background(old.api.post, "/v1/nodes/stuck")
    eventually(lambda: database.sql(
        "SELECT FROM pg_stat_activity WHERE usename = user AND wait_event = 'PgSleep'"))
    old.freeze()

    wait_until_leader(new)
    assert new.api.post("/v1/nodes/next", expect=201).zxid == 1
    old.thaw()
    assert write.result().code == "outcome_unknown"
