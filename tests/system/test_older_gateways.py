"""What this release stores and asks for anew, beside gateways of the last one."""

import subprocess

import pytest

from coordination.calls import LONG_WAIT, anyone, await_leadership, await_waiters, outcome, put
from support.postgres import postgres_program
from support.waiting import PATIENCE_S, eventually, in_background

pytestmark = pytest.mark.release_only


@pytest.fixture
def start_old(start_gateway, released, database):
    """Gives the gateway, and a client that does not hold it to today's description."""
    def start():
        old = start_gateway("--lease-ms", 5000, database=database, binary=released)
        old.api = old.client(validate=False)
        return old

    return start


@pytest.fixture
def start_new(start_gateway, database):
    return lambda: start_gateway("--lease-ms", 5000, database=database)


def raw_at(api, path, zxid):
    reply = api.get(f"/v1/nodes{path}?raw&at={zxid}")
    return reply.text if reply.status == 200 else outcome(reply)


def test_a_start_waits_for_no_reader_and_the_next_one_completes_the_views(start_old, start_new):
    old = start_old()
    columns = "SELECT * FROM changes"
    put(old.api, "/a")
    before = old.database.sql(columns)
    with old.database.holding(columns):
        new = start_new()
        assert old.database.sql(columns) == before
    new.restart()
    assert old.database.sql(columns) == [(*row, None) for row in before]


def test_an_old_leader_is_asked_nothing_that_it_would_get_wrong(start_old, start_new):
    old, api = start_old(), start_new().api
    opened = api.post("/v1/sessions", json={"name": "dropped"}, expect=201)
    session, acl = opened["token"], [anyone()]
    api.post("/v1/locks/plain", session=session, expect=200)
    for method, target, options in [
            ("POST", "locks/a?slots=2", {}), ("POST", "locks/a?shared", {}),
            ("PUT", "locks/plain", {}), ("PUT", "nodes/plain?ttl_ms=1000", {}),
            ("DELETE", "nodes/plain?recursive&if_existed_at=1", {}),
            ("PUT", "nodes/plain", {"headers": {"If-Match": '"8", "9"'}}),
            ("PUT", "acl/plain?recursive", {"json": {"acl": acl}}),
            ("POST", "multi", {"json": {"ops": [{"op": "set_acl", "path": "/", "acl": acl}]}}),
            ("GET", f"sessions/{opened['id']}", {})]:
        reply = api.request(method, f"/v1/{target}", session=session, **options)
        assert (target, outcome(reply)) == (target, (503, "unavailable"))
    assert api.delete("/v1/sessions/current", session=session, expect=200).zxid == 3
    assert old.log.count("has joined") == 1


def test_an_old_gateway_follows_loads_and_folds_stories(start_new, start_old):
    new, old = start_new(), start_old()
    kept, closed = (new.api.post("/v1/sessions", json={"name": name}) for name in "ab")
    new.api.delete(f"/v1/sessions/{closed['id']}", expect=200)
    new.api.post("/v1/locks/pool?slots=2", session=kept["token"], expect=200)
    assert outcome(old.api.post("/v1/locks/pool", session=old.api.open_session())) == (
        409, "lock_busy")
    old.restart()
    new.kill()
    await_leadership(old)
    old.api.post("/v1/snapshots", expect=200)
    old.restart()
    old.api.post("/v1/ping", session=kept["token"], expect=200)
    assert [op for op, in old.database.sql("SELECT op FROM changes")] == [
        "open_session", "open_session", "close_session", "create", "create", "open_session"]


@pytest.mark.parametrize("mode", ["shared", "slots=2"])
def test_an_old_leader_grants_nothing_beside_any_holder(start_new, start_old, mode):
    new, old = start_new(), start_old()
    first, second, writer = (new.api.open_session() for _ in range(3))
    for holder in (first, second):
        new.api.post(f"/v1/locks/a?{mode}", session=holder, expect=200)
    new.stop()
    await_leadership(old)
    new.start()
    assert outcome(new.api.post("/v1/locks/a", session=first)) == (409, "lock_mismatch")
    old.api.delete("/v1/locks/a", session=first, expect=200)
    assert outcome(old.api.post("/v1/locks/a?wait_ms=1", session=writer)) == (409, "lock_busy")
    waiting = in_background(new.api.post, f"/v1/locks/a?{LONG_WAIT}", session=writer)
    await_waiters(new.api, "/a", 1)
    old.api.delete("/v1/locks/a", session=second, expect=200)
    assert waiting.result(PATIENCE_S).status == 200


def test_before_an_old_leaders_fold_the_past_is_known_only_from_a_whole_log(start_new, start_old):
    new, old = start_new(), start_old()
    one = put(new.api, "/a", "one")
    new.api.post("/v1/snapshots", expect=200)
    two = put(new.api, "/a", "two")
    new.stop()
    await_leadership(old)
    three = put(old.api, "/a", "three")
    new.start()
    assert [raw_at(new.api, "/a", zxid) for zxid in (one, two)] == ["one", "two"]
    old.stop()
    eventually(lambda: new.database.sql("SELECT zxid FROM snapshot") == [(three,)], "its fold")
    await_leadership(new)
    put(new.api, "/a", "four")
    assert [raw_at(new.api, "/a", zxid) for zxid in (0, one, two)] == [
        (404, "no_node"), "one", "two"]
    new.database.sql("UPDATE snapshot SET trimmed_zxid = %s", one)
    for _ in range(2):
        new.restart()
        assert [raw_at(new.api, "/a", zxid) for zxid in (one, two, three)] == [
            (410, "compacted"), (410, "compacted"), "three"]


def test_an_old_dump_is_restored_over_a_tree_that_has_the_additions(start_old, start_new, tmp_path):
    old = start_old()
    database, dump = old.database, tmp_path / "dump"
    dumped = put(old.api, "/a", "dumped")
    old.stop()
    subprocess.run([postgres_program("pg_dump"), "--format=custom", "--file", dump, "--table",
                    f"{database.schema}.*", database.conninfo()], check=True)
    new = start_new()
    put(new.api, "/a", "lost")
    new.stop()
    subprocess.run([postgres_program("pg_restore"), "--clean", "--if-exists",
                    "--single-transaction", "--dbname", database.conninfo(), dump], check=True)
    new.start()
    put(new.api, "/a", "later")
    new.restart()
    assert raw_at(new.api, "/a", dumped) == "dumped"
    assert database.sql("SELECT session_end FROM changes") == [(None,), (None,)]


def test_a_role_that_may_create_nothing_serves_without_the_additions(start_old, start_new):
    old = start_old()
    old.database.sql(f"REVOKE CREATE ON SCHEMA {old.database.schema} FROM CURRENT_USER")
    old.stop()
    new = start_new()
    assert "cannot create or change the table past" in new.log
    one, two = put(new.api, "/a", "one"), put(new.api, "/a", "two")
    session = new.api.post("/v1/sessions")["id"]
    new.api.delete(f"/v1/sessions/{session}", expect=200)
    assert new.api.get(f"/v1/sessions/{session}")["state"] == "ended"
    assert raw_at(new.api, "/a", one) == "one"
    new.restart()
    assert raw_at(new.api, "/a", one) == "one"
    new.database.sql("UPDATE snapshot SET trimmed_zxid = %s", one)
    assert raw_at(new.api, "/a", two) == (410, "compacted")
