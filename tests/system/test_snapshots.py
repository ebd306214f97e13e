"""Snapshots, trimming, and the views that people query."""

from datetime import datetime, timezone
from itertools import pairwise

import pytest

from support.trees import dump_tree
from support.waiting import eventually, in_background

LOCK_SNAPSHOT = "LOCK TABLE snapshot_nodes IN EXCLUSIVE MODE"


def snapshot_figures(gateway):
    return gateway.api.stats()["snapshot"]


@pytest.mark.concurrent
def test_snapshots_start_at_random_between_half_and_all_of_snap_count(start_gateway):
    gateway = start_gateway("--snap-count", 16)
    for _ in range(150):
        gateway.api.put("/v1/nodes/a")
        eventually(lambda: not snapshot_figures(gateway)["running"])

    ends = [zxid for zxid, in gateway.database.sql("SELECT last_zxid FROM segments ORDER BY 1")]
    lengths = {later - earlier for earlier, later in pairwise([0, *ends])}
    assert len(lengths) > 1 and min(lengths) >= 8 and max(lengths) <= 16
    assert snapshot_figures(gateway)["taken"] == len(ends)


@pytest.mark.concurrent
def test_a_slow_snapshot_stalls_nothing_and_the_next_is_skipped(start_gateway):
    gateway = start_gateway("--snap-count", 10, "--lease-ms", 10_000)
    with gateway.database.holding(LOCK_SNAPSHOT):
        for number in range(40):
            gateway.api.post(f"/v1/nodes/n{number}", expect=201)
        figures = snapshot_figures(gateway)
        assert figures["running"] and figures["skipped"] >= 2 and figures["taken"] == 0
        gateway.wait_for_log(r"WARN.*(?i:skip)")
        asked = in_background(gateway.api.post, "/v1/snapshots")

    assert asked.result()["zxid"] == 40
    assert gateway.database.sql("SELECT count(*) FROM nodes WHERE path LIKE '/n%'") == [(40,)]


@pytest.mark.concurrent
def test_a_failed_snapshot_loses_nothing(start_gateway):
    gateway = start_gateway("--retain-bytes", 1)
    api, database = gateway.api, gateway.database
    api.put("/v1/nodes/first")
    database.sql("ALTER TABLE snapshot_nodes ADD CONSTRAINT broken CHECK (path <> '/first')")
    assert api.post("/v1/snapshots").status == 503
    assert snapshot_figures(gateway)["failed"] >= 1

    database.sql("ALTER TABLE snapshot_nodes DROP CONSTRAINT broken")
    api.put("/v1/nodes/second")
    assert api.post("/v1/snapshots", expect=200)["zxid"] == 2
    before = dump_tree(api)
    gateway.restart()
    assert dump_tree(api) == before


def test_a_snapshot_writes_only_the_nodes_that_changed(gateway, api, root):
    def row_versions():
        api.post("/v1/snapshots", expect=200)
        return set(gateway.database.sql("SELECT path, xmin::text FROM snapshot_nodes"))

    for name in "abc":
        api.put(f"/v1/nodes{root}/{name}")
    before = row_versions()
    api.put(f"/v1/nodes{root}/b", "changed")
    assert [path for path, _ in row_versions() - before] == [f"{root}/b"]


def test_the_log_is_trimmed_to_retain_bytes(start_gateway):
    gateway = start_gateway("--retain-bytes", 50_000)
    api, database = gateway.api, gateway.database
    for number in range(30):
        api.post(f"/v1/nodes/n{number}", "x" * 10_000, expect=201)
        if number % 2:
            api.post("/v1/snapshots", expect=200)

    eventually(lambda: database.sql("SELECT sum(bytes) <= 75000 FROM log") == [(True,)])
    assert database.sql("SELECT count(*) >= 2, max(last_zxid) FROM log") == [(True, 30)]
    before = dump_tree(api)
    gateway.restart(kill=True)
    assert dump_tree(api) == before
    assert api.get("/v1/watch/?recursive&after=0").code == "compacted"


def test_the_log_is_trimmed_to_retain_days(start_gateway):
    gateway = start_gateway("--retain-days", 2)
    api, database = gateway.api, gateway.database
    for age_days in (3, 1, 0):
        api.put("/v1/nodes/a")
        zxid = api.post("/v1/snapshots", expect=200)["zxid"]
        database.sql("UPDATE segments SET ended_ms = ended_ms - %s WHERE last_zxid = %s",
                     age_days * 86_400_000, zxid)

    eventually(lambda: database.sql("SELECT zxid FROM changes ORDER BY 1") == [(2,), (3,)])


def test_trimming_keeps_the_newest_row_and_all_that_no_snapshot_covers(start_gateway):
    gateway = start_gateway("--retain-bytes", 1)
    api, database = gateway.api, gateway.database
    for _ in range(3):
        api.put("/v1/nodes/a")
    api.post("/v1/snapshots", expect=200)
    eventually(lambda: database.sql("SELECT zxid FROM changes") == [(3,)])

    for _ in range(2):
        api.put("/v1/nodes/a")
    assert database.sql("SELECT zxid FROM changes WHERE zxid > 3 ORDER BY 1") == [(4,), (5,)]


def test_a_long_query_stalls_neither_commits_nor_snapshots(start_gateway):
    gateway = start_gateway("--snap-count", 4, "--retain-bytes", 1)
    with gateway.database.holding("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                                  "SELECT FROM changes, nodes, leader, segments, tree"):
        for number in range(20):
            gateway.api.post(f"/v1/nodes/n{number}", expect=201)
        assert gateway.api.post("/v1/snapshots", expect=200)["zxid"] == 20


def test_the_changes_view_says_who_changed_what(start_gateway):
    gateway = start_gateway()
    api = gateway.client(auth=("o'brien", "hunter2"))
    session = api.post("/v1/sessions", expect=201).json
    created = api.post("/v1/nodes/a/b?parents&ephemeral", b"\x00\xff", session=session["token"])
    gateway.api.put("/v1/nodes/a", "new", headers={"Idempotency-Key": "k"})
    api.put("/v1/acl/a", json={"acl": [{"scheme": "auth", "id": "", "perms": "crwda"}]})
    api.delete("/v1/sessions/current", session=session["token"])

    rows = gateway.database.sql("""SELECT zxid, op, path, encode(value, 'hex'), "user", session
                                   FROM changes ORDER BY zxid, path""")
    assert rows == [(1, "open_session", None, None, "o'brien", session["id"]),
                    (2, "create", "/a", "", "o'brien", session["id"]),
                    (2, "create", "/a/b", "00ff", "o'brien", session["id"]),
                    (3, "set", "/a", b"new".hex(), None, None),
                    (4, "set_acl", "/a", b"new".hex(), "o'brien", None),
                    (5, "delete", "/a/b", None, "o'brien", session["id"]),
                    (5, "close_session", None, None, "o'brien", session["id"])]
    assert gateway.database.sql("SELECT DISTINCT time FROM changes WHERE zxid = 2") == [
        (datetime.fromtimestamp(created["stat"]["ctime"] / 1000, timezone.utc),)]


def test_the_nodes_view_stands_at_the_last_snapshot(gateway, api, root):
    session = api.post("/v1/sessions", expect=201).json
    api.post(f"/v1/nodes{root}/e?ephemeral", "mine", session=session["token"], expect=201)
    api.post(f"/v1/nodes{root}/t?ttl_ms=9000000", expect=201)
    zxid = api.post("/v1/snapshots", expect=200)["zxid"]
    api.put(f"/v1/nodes{root}/e", "later", expect=200)

    assert gateway.database.sql("""
        SELECT path, convert_from(value, 'UTF8'), kind, ephemeral_owner, ttl_ms, as_of_zxid
        FROM nodes WHERE starts_with(path, %s) ORDER BY path""", f"{root}/") == [
        (f"{root}/e", "mine", "ephemeral", session["id"], None, zxid),
        (f"{root}/t", "", "ttl", None, 9_000_000, zxid)]
