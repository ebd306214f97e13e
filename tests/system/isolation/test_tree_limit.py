"""The tree stays within the memory of its smallest gateway."""

import re
import time
from pathlib import Path

import pytest

from coordination.calls import MIB, multi, outcome, put
from support import BINARY
from support.gateway import run_pgkeeper
from support.waiting import eventually, in_background, in_parallel
from zookeeper import frames as f

FULL = (409, "quota_exceeded")


def metric(gateway, name):
    return int(re.search(rf"^pgkeeper_{name} (\d+)$", gateway.api.get("/metrics").text, re.M)[1])


def fill(api, size):
    """Returns the refusal."""
    for _ in range(500):
        reply = api.post("/v1/nodes/fill/n?sequential&parents", "x" * size)
        if reply.status != 201:
            assert outcome(reply) == FULL
            return reply
    pytest.fail("the tree never became full")


def capped(start_gateway, mib, *flags, **options):
    if b"libasan" in BINARY.read_bytes():
        pytest.skip("the sanitizer maps more than any cap allows")
    return start_gateway(*flags, wrapper=["prlimit", f"--data={mib * MIB}"], **options)


def test_a_full_tree_refuses_growth_and_nothing_else(start_gateway, connect):
    gateway = start_gateway("--max-tree-bytes", "1MiB")
    api, empty = gateway.api, metric(gateway, "tree_bytes")
    session = api.open_session()
    assert "--max-tree-bytes" in fill(api, 50_000)["detail"]
    fill(api, 2000)
    assert 0.9 * MIB < metric(gateway, "tree_bytes") <= metric(gateway, "tree_limit_bytes") == MIB
    first = "/v1/nodes/fill/n0000000000"
    assert outcome(api.put(first, "x" * 60_000)) == FULL
    api.put(first, "y" * 50_000, expect=200)
    multi(api, {"op": "delete", "path": "/fill/n0000000001"},
          {"op": "create", "path": "/fill/moved", "data": "x" * 40_000}, expect=200)
    fill(api, 2000)

    api.post("/v1/ping", session=session, expect=200)
    api.post("/v1/locks/fill", session=session, expect=200)
    api.delete("/v1/locks/fill", session=session, expect=200)
    api.delete("/v1/sessions/current", session=session, expect=200)
    client = connect(gateway)
    assert client.error(f.create("/more", "x" * 5000)) == f.Error.QUOTA_EXCEEDED
    client.do(f.delete("/fill/moved"), f.CLOSE)
    api.delete("/v1/nodes/fill?recursive", expect=200)
    assert metric(gateway, "tree_bytes") == empty


def test_the_log_and_the_status_tell_of_a_full_tree(start_gateway):
    gateway = start_gateway("--max-tree-bytes", "1MiB")
    fill(gateway.api, 50_000)
    fill(gateway.api, 2000)
    gateway.wait_for_log("refusing writes that the tree has no room for")
    assert gateway.log.count("no room") == 1
    assert gateway.api.stats()["tree_bytes"] == metric(gateway, "tree_bytes")
    assert "Tree: 94% of its limit" in run_pgkeeper("status", "--url", gateway.url).stdout


def test_a_heartbeat_may_grow_a_little_in_a_full_tree(start_gateway):
    api, beat = start_gateway("--max-tree-bytes", "1MiB").api, "/v1/nodes/beat?ttl_ms=3600000"
    api.put(beat, expect=201)
    fill(api, 50_000)
    fill(api, 500)
    for size in range(0, 1000, 50):
        api.put(beat, "x" * size, expect=200)
    assert outcome(api.put(beat, "x" * 2000)) == FULL


def test_an_undo_or_a_move_must_fit_only_at_its_end(start_gateway):
    api, large = start_gateway("--max-tree-bytes", "1MiB").api, "x" * 100_000
    put(api, "/app/b")
    good = put(api, "/app/a", large)
    put(api, "/app/a", "")
    put(api, "/app/b", large)
    fill(api, 50_000)
    api.post(f"/v1/undo/app?to={good}", expect=200)
    api.post("/v1/move/new?from=/app", expect=200)
    assert api.get("/v1/nodes/new/a?raw").text == large
    for options in "", "&dry_run":
        assert outcome(api.post(f"/v1/copy/app?from=/new{options}")) == FULL


def test_the_parents_that_a_write_makes_count_in_full(start_gateway):
    gateway = start_gateway("--max-tree-bytes", "1MiB")
    for chains in range(450, 0, -10):
        reply = multi(gateway.api, *({"op": "create", "parents": True, "path": f"/{n}" + "/a" * 19}
                                     for n in range(chains)))
        if outcome(reply) != FULL:
            break
    assert 0.85 * MIB < metric(gateway, "tree_bytes") <= MIB * 15 / 16


def test_long_acls_count_and_equal_ones_count_once(start_gateway):
    api = start_gateway("--max-tree-bytes", "1MiB").api

    def create(number, user):
        acl = [{"scheme": "user", "id": f"{user}-{n:0100}", "perms": "r"} for n in range(80)]
        return multi(api, {"op": "create", "path": f"/{user}-{number}", "acl": acl})

    assert {create(number, "same").status for number in range(100)} == {200}
    assert FULL in (outcome(create(0, number)) for number in range(100))


def test_the_leader_respects_the_smallest_gateway(start_gateway):
    leader = start_gateway()
    follower = start_gateway("--max-tree-bytes", "1MiB", database=leader.database)
    eventually(lambda: metric(leader, "tree_limit_bytes") == MIB, "the leader to learn the limit")
    fill(leader.api, 100_000)
    follower.stop()
    eventually(lambda: metric(leader, "tree_limit_bytes") > MIB, "the limit to rise again")
    put(leader.api, "/more", "x" * MIB)

    follower.start()
    follower.wait_for_log("the tree needs 2 MiB, and --max-tree-bytes is 1 MiB")
    follower.api.open_session()
    follower.api.delete("/v1/nodes/more", expect=200)


@pytest.mark.release_only
def test_a_gateway_in_little_memory_survives_being_filled(start_gateway):
    gateway = capped(start_gateway, 200, "--lease-ms", 30_000)
    fill(gateway.api, MIB)
    gateway.restart()
    gateway.api.delete("/v1/nodes/fill?recursive", expect=200)
    assert metric(gateway, "process_resident_memory_bytes") < metric(gateway,
                                                                     "process_memory_limit_bytes")


@pytest.mark.release_only
def test_replies_shrink_with_the_memory(start_gateway):
    leader, value = start_gateway("--lease-ms", 30_000), "\x01" * MIB
    api = capped(start_gateway, 300, "--lease-ms", 30_000, database=leader.database).api
    put(api, "/app", value)
    last = [put(api, f"/app/{number}", value) for number in range(12)][-1]
    earlier = put(api, "/copy")
    api.post("/v1/copy/copy/app?from=/app", expect=200)
    later = put(api, "/copy")
    for target in "nodes/app?recursive", f"nodes/app?recursive&at={last}", "history/app?recursive":
        assert "next" in api.get(f"/v1/{target}", expect=200).json
    gets = [{"op": "get", "path": f"/app/{number}"} for number in range(12)]
    assert outcome(multi(api, *gets)) == (413, "too_large")
    assert multi(api, *gets[:2], expect=200)["results"][1]["data"] == value
    leader.api.post("/v1/multi", json={"ops": gets[:4]}, expect=200)

    assert api.get(f"/v1/watch/copy?recursive&after={last}", expect=200)["zxid"] == earlier
    assert api.get("/v1/history/copy?recursive", expect=200)["next"] == later
    for target in f"watch/copy?recursive&after={earlier}", f"history/copy?recursive&before={later}":
        events = api.get(f"/v1/{target}", expect=200)["events"]
        assert [(event["zxid"], event["data"]) for event in events] == [(earlier + 1, value)] * 13


@pytest.mark.release_only
def test_a_limit_on_data_counts_no_pages_that_were_given_back(start_gateway):
    def unused_mib():
        kib = dict(re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{gateway.pid}/status").read_text()))
        return (int(kib["VmData"]) - int(kib["VmRSS"])) / 1024

    gateway = capped(start_gateway, 400, "--lease-ms", 30_000)
    multi(gateway.api, *({"op": "put", "path": f"/a/0/{number}", "parents": True}
                         for number in range(10_000)), expect=200)
    for number in range(1, 9):
        gateway.api.post(f"/v1/copy/a/{number}?from=/a/0", expect=200)
    gateway.api.delete("/v1/nodes/a?recursive", expect=200)
    gateway.api.post("/v1/snapshots", expect=200)
    eventually(lambda: put(gateway.api, "/tick") and unused_mib() < 32, "the count to fall")


@pytest.mark.release_only
def test_the_largest_transaction_is_read_in_every_way_at_once_on_a_full_tree(start_gateway):
    def ask(call):
        user, method, target = call
        with gateway.client(auth=(user, "secret"), validate=False) as client:
            while (reply := client.request(method, target)).status == 429:
                time.sleep(0.1)
            return reply.status

    gateway = capped(start_gateway, 400, "--lease-ms", 30_000)
    for number in range(28):
        put(gateway.api, f"/app/first/{number}", "x" * MIB)
    fill(gateway.api, MIB)
    for number in range(30):
        gateway.api.delete(f"/v1/nodes/fill/n{number:010}", expect=200)
    gateway.api.post("/v1/snapshots", expect=200)
    zxid = gateway.api.post("/v1/copy/app/second?from=/app/first", expect=200).zxid
    put(gateway.api, "/tick")
    reads = (f"nodes/app?recursive&at={zxid}", f"watch/app?recursive&after={zxid - 1}",
             "history/app?recursive")
    calls = [(user, "GET", f"/v1/{read}") for user in ("ann", "bob") for read in reads]
    assert in_parallel(ask, [*calls, ("ann", "POST", "/v1/snapshots")]) == [200] * 7


@pytest.mark.release_only
def test_only_those_who_need_a_large_row_wait_for_a_snapshot_that_has_read_one(start_gateway):
    gateway = capped(start_gateway, 400, "--lease-ms", 30_000)
    api, database = gateway.api, gateway.database
    for number in range(7):
        put(api, f"/app/first/{number}", "x" * MIB)
    api.post("/v1/snapshots", expect=200)
    api.post("/v1/copy/app/second?from=/app/first", expect=200)
    put(api, "/other")
    with database.holding("LOCK snapshot_nodes IN SHARE MODE"):
        snapshot = in_background(api.post, "/v1/snapshots", expect=200)
        database.wait_until_blocked("snapshot")
        large = in_background(api.get, "/v1/history/app/second?recursive", expect=200)
        for _ in range(20):
            assert len(api.get("/v1/history/other", expect=200)["events"]) == 1
        assert not large.done() and not snapshot.done()
    assert len(large.result()["events"]) == 8 and snapshot.result()


@pytest.mark.release_only
def test_a_gateway_with_no_memory_to_use_does_not_start(start_gateway):
    gateway = start_gateway(wrapper=["prlimit", f"--as={400 * MIB}"], wait=False)
    assert gateway.wait_for_exit() == 1
    assert "raise ulimit -v" in gateway.log


@pytest.mark.release_only
def test_snapshots_come_sooner_with_little_memory(start_gateway):
    api = capped(start_gateway, 400, "--lease-ms", 30_000).api
    for _ in range(34):
        put(api, "/large", "x" * MIB)
    # A quiet minute would bring one too.
    eventually(lambda: put(api, "/tick") and api.stats()["snapshot"]["zxid"], "a snapshot")


@pytest.mark.release_only
def test_a_small_leader_limits_the_gets_of_a_large_follower(start_gateway):
    leader = capped(start_gateway, 300, "--lease-ms", 30_000)
    api = start_gateway("--lease-ms", 30_000, database=leader.database).api
    put(api, "/large", "x" * MIB)
    get = {"op": "get", "path": "/large"}
    multi(api, get, get, expect=200)
    assert outcome(multi(api, *[get] * 8)) == (413, "too_large")


def test_an_undo_that_outgrows_the_memory_for_clients_goes_in_parts(start_gateway):
    gateway = start_gateway("--max-client-memory", "4MiB", "--lease-ms", 30_000)
    good = [put(gateway.api, f"/app/{number}", "x" * (MIB // 4)) for number in range(20)][-1]
    gateway.api.delete("/v1/nodes/app?recursive", expect=200)
    undo = "undo", "/app", "--to", str(good), "--url", gateway.url
    assert "with --parts" in run_pgkeeper(*undo).stderr
    assert run_pgkeeper(*undo, "--parts").returncode == 0
    assert len(gateway.api.get("/v1/nodes/app?children")["children"]) == 20


@pytest.mark.parametrize("small_one_leads", [True, False])
@pytest.mark.release_only
def test_holes_in_the_memory_lower_the_limit_until_they_are_gone(start_gateway, small_one_leads):
    def fill_and_thin(size):
        paths, batch = [], MIB // size
        while True:
            more = [f"/fill/{size}/{len(paths) + number}" for number in range(batch)]
            reply = multi(api, *({"op": "put", "parents": True, "path": path, "data": "x" * size}
                                 for path in more))
            if reply.status != 200:
                break
            paths += more
        assert outcome(reply) == FULL
        limit_when_full = api.stats()["tree_limit_bytes"]
        doomed = [{"op": "delete", "path": path} for n, path in enumerate(paths) if n % 8]
        for first in range(0, len(doomed), 1000):
            multi(api, *doomed[first:first + 1000], expect=200)
        return limit_when_full

    leader = None if small_one_leads else start_gateway("--lease-ms", 30_000)
    small = capped(start_gateway, 250, "--lease-ms", 30_000,
                   **({"database": leader.database} if leader else {}))
    api, limit = (leader or small).client(validate=False), metric(small, "tree_limit_bytes")
    eventually(lambda: api.stats()["tree_limit_bytes"] == limit, "the leader to learn the limit")
    assert any(fill_and_thin(size) < 0.9 * limit for size in (3000, 6000, 7500, 25_000, 60_000))
    api.delete("/v1/nodes/fill?recursive", expect=200)
    eventually(lambda: api.stats()["tree_limit_bytes"] > limit / 2, "the limit to rise again")


@pytest.mark.parametrize("snapshot", [False, True])
@pytest.mark.release_only
def test_a_tree_that_does_not_fit_says_what_it_needs(start_gateway, snapshot):
    large = start_gateway("--lease-ms", 30_000)
    for number in range(110):
        put(large.api, f"/{number}", "x" * MIB)
    if snapshot:
        large.api.post("/v1/snapshots", expect=200)
    small = capped(start_gateway, 160, database=large.database, wait=False)
    assert small.wait_for_exit() == 1
    assert "the tree needs up to 111 MiB" in small.log
