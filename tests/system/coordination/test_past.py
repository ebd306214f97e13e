"""The tree as it was: `?at=`."""

import random
from urllib.parse import quote

import pytest

from coordination.calls import (anyone, digest, multi, outcome, present_zxid, put, set_acl,
                                trim_past)
from support.gateway import run_pgkeeper
from support.waiting import PATIENCE_S, eventually, in_background

ANN = ("ann", "secret")
READS = ["", "raw", "count", "children&stats", "children&reverse&limit=1", "recursive&acl",
         "children&after=a", "children&reverse&after=a0", "recursive&limit=2"]


def snapshot(api):
    api.post("/v1/snapshots", expect=200)


def read(api, path, options, at=None):
    reply = api.get(f"/v1/nodes{path}?{options}" + ("" if at is None else f"&at={at}"))
    assert at in (None, reply.zxid)
    return reply.status, reply.body


def random_op(draw, root, session):
    """The names sort differently as bytes of a path than as steps of one."""
    path = root + "".join(draw.choices(["/a", "/a-", "/a0", "/é"], k=draw.randint(1, 3)))
    return draw.choice([
        {"op": "put", "path": path, "parents": True, "data": str(draw.random())},
        {"op": "put", "path": path, "parents": True, "data": "/w==", "encoding": "base64"},
        {"op": "create", "path": path, "parents": True, "ttl_ms": 10 ** 9},
        {"op": "create", "path": path, "ephemeral": session},
        {"op": "delete", "path": path, "recursive": True},
        {"op": "set_acl", "path": path, "acl": [anyone(), digest(ANN, draw.choice("rw"))]}])


def test_every_kind_of_read_gives_what_it_gave_then(api, root):
    draw, session, seen = random.Random(7), api.open_session(), {}
    paths = [root, f"{root}/a", quote(f"{root}/é/a")]
    while len(seen) < 8:
        for _ in range(12):
            multi(api, *(random_op(draw, root, True) for _ in range(draw.randint(1, 2))),
                  session=session)
            if draw.random() < 0.06:
                snapshot(api)
        seen[present_zxid(api)] = {(path, options): read(api, path, options)
                                   for path in paths for options in READS}
    api.delete(f"/v1/nodes{root}?recursive", expect=200)
    snapshot(api)
    for zxid, answers in seen.items():
        assert {question: read(api, *question, zxid) for question in answers} == answers
    assert {status for answers in seen.values() for status, _ in answers.values()} == {200, 404}


def test_the_root_and_the_very_beginning(start_gateway):
    api = start_gateway().api
    empty = {options: read(api, "/", options) for options in READS}
    zxid = put(api, "/a/b/c", "one")
    full = {options: read(api, "/", options) for options in READS}
    for _ in range(2):
        put(api, "/a/b/c", "two")
        put(api, "/a/b/c/d")
        assert {options: read(api, "/", options, 0) for options in READS} == empty
        assert {options: read(api, "/", options, zxid) for options in READS} == full
        snapshot(api)
    assert outcome(api.get(f"/v1/nodes/?at={present_zxid(api) + 1}")) == (409, "zxid_ahead")


def test_a_quotas_usage_is_that_of_then(api, root):
    api.put(f"/v1/quotas{root}", json={"nodes": {"hard": 9}}, expect=204)
    zxid, top = put(api, f"{root}/a", "four"), f"/zookeeper/quota{root}"
    reads = [(f"{top}/zookeeper_stats", "raw"), (top, "recursive"), ("/zookeeper", "recursive")]
    then = [read(api, *question) for question in reads]
    assert then[0] == (200, b"count=2,bytes=4")
    snapshot(api)
    put(api, f"{root}/b", "more")
    assert [read(api, *question, zxid) for question in reads] == then


def test_pages_at_one_zxid_are_one_snapshot(api, root):
    names = [f"{root}/{number}" for number in range(6)]
    multi(api, *({"op": "create", "path": name, "data": "old"} for name in names), expect=200)
    page = api.get(f"/v1/nodes{root}?recursive&limit=2")
    zxid, nodes = page.zxid, page["descendants"]
    while "next" in page.json:
        multi(api, {"op": "delete", "path": root, "recursive": True},
              {"op": "put", "path": f"{root}/5", "parents": True}, expect=200)
        page = api.get(f"/v1/nodes{root}?recursive&limit=2&at={zxid}&after={page['next']}")
        nodes += page["descendants"]
    assert [(node["path"], node["data"]) for node in nodes] == [(name, "old") for name in names]


def pages(api, path, options, at=None):
    """Every page of a listing."""
    found, after = [], ""
    while True:
        target = f"/v1/nodes{path}?{options}&after={quote(after)}"
        page = api.get(target + (f"&at={at}" if at else ""), expect=200).json
        names = page.get("children")
        found += zip(names, page.get("stats", names)) if names else page["descendants"]
        if "next" not in page:
            return found
        after = page["next"]


def test_listings_that_span_batches_of_rows_and_the_log(gateway, root):
    """Each of the "n-" names lies between /n and its children in the table's order."""
    def change(op, names, **fields):
        multi(api, *({"op": op, "path": f"{root}/{name}", **fields} for name in names), expect=200)

    api = gateway.client(validate=False)
    names = ["n", "o", *(f"{stem}{number}" for stem in ("n-", "n/", "o/") for number in range(300))]
    change("create", ["m", "p", *names])  # The log says nothing of the first two.
    snapshot(api)
    change("delete", names[2::3])
    change("create", [f"{name}/late" for name in names[3::30]], data="late")
    change("set", names[1::3], data="changed")
    listings = ["recursive&limit=170", "children&stats&limit=70", "children&reverse&limit=70"]
    then = [pages(api, root, options) for options in listings]
    zxid = present_zxid(api)
    for _ in ("from the log", "from rows that a later fold has replaced"):
        put(api, f"{root}/n/later")
        assert [pages(api, root, options, zxid) for options in listings] == then
        api.delete(f"/v1/nodes{root}?recursive", expect=200)
        snapshot(api)


def test_a_listing_goes_on_past_nodes_that_are_secret(api, root):
    for name in ("shut/1", "shut/2", "shut/3", "shut/4/open", "z"):
        put(api, f"{root}/{name}")
    for name in ("shut/1", "shut/2", "shut/3", "shut/4", "shut"):
        zxid = set_acl(api, f"{root}/{name}", digest(ANN)).zxid
    put(api, f"{root}/later")
    page = api.get(f"/v1/nodes{root}?recursive&limit=1&at={zxid}", expect=200)
    assert [node["path"] for node in page["descendants"]] == [f"{root}/shut/4/open"]
    assert page["next"] == f"{root}/shut/4/open"
    assert len(pages(api, root, "recursive&limit=1", zxid)) == 2


@pytest.mark.release_only
def test_more_of_the_log_than_one_window_holds(start_gateway):
    api = start_gateway().client(validate=False)
    for number in random.Random(1).sample(range(60), 60):
        zxid = put(api, f"/bulk/{number // 10}/{number}", str(number).ljust(1 << 20))
    api.delete("/v1/nodes/bulk?recursive", expect=200)
    nodes = pages(api, "/bulk", "recursive", zxid)
    assert [int(node["data"]) for node in nodes if node["data"]] == list(range(60))


def test_the_caller_must_pass_the_acl_of_then_and_that_of_now(api, root):
    for name in ("opened", "public", "shut"):
        put(api, f"{root}/{name}", name)
    zxid = set_acl(api, f"{root}/opened", digest(ANN)).zxid
    set_acl(api, f"{root}/opened", anyone(), auth=ANN)
    set_acl(api, f"{root}/shut", digest(ANN))
    for route in ("nodes", "acl"):
        for name in ("opened", "shut"):
            api.get(f"/v1/{route}{root}/{name}?at={zxid}", auth=ANN, expect=200)
            assert outcome(api.get(f"/v1/{route}{root}/{name}?at={zxid}")) == (403, "no_auth")
    listing = f"/v1/nodes{root}?at={zxid}"
    assert [node["data"] for node in api.get(f"{listing}&recursive")["descendants"]] == ["public"]
    assert [bool(stat) for stat in api.get(f"{listing}&children&stats")["stats"]] == [
        False, True, False]


def test_a_value_from_before_the_horizon_can_be_had_while_its_end_is_in_the_log(start_gateway):
    gateway = start_gateway()
    api, database = gateway.api, gateway.database

    def age_the_log():
        database.sql("UPDATE segments SET ended_ms = 0")
        put(api, "/filler")
        snapshot(api)

    good = put(api, "/config", "good")
    put(api, "/filler")
    snapshot(api)
    age_the_log()
    bad = put(api, "/config", "bad")
    snapshot(api)
    gateway.restart()
    assert [event["data"] for event in api.get("/v1/history/config")["events"]] == ["bad"]
    assert read(api, "/config", "raw", bad - 1) == (200, b"good")

    refused = api.get(f"/v1/nodes/config?at={good}")
    assert (outcome(refused), refused["oldest_zxid"]) == ((410, "compacted"), good + 1)
    assert read(api, "/config", "raw", good + 1) == (200, b"good")
    age_the_log()
    assert outcome(api.get(f"/v1/nodes/config?recursive&at={bad - 1}")) == (410, "compacted")
    assert database.sql("SELECT path FROM past_nodes") == [("/filler",)]


def test_a_gateway_that_retains_nothing_keeps_no_past(start_gateway):
    gateway = start_gateway("--retain-days", 0)
    put(gateway.api, "/a", "one")
    snapshot(gateway.api)
    trim_past(gateway.api, put(gateway.api, "/a", "two"))
    assert gateway.database.sql("SELECT FROM past_nodes WHERE path = '/a'") == []


@pytest.mark.release_only
def test_a_fold_in_several_parts_keeps_the_rows_as_they_were(start_gateway):
    api = start_gateway().api
    zxid = put(api, "/a", "first")
    snapshot(api)
    put(api, "/a", "second")
    put(api, "/b", "new")
    for number in range(70):
        put(api, f"/bulk/{number}", bytes(1 << 20))
    put(api, "/a", "third")
    put(api, "/b", "newer")
    snapshot(api)
    assert (read(api, "/a", "raw", zxid), read(api, "/b", "raw", zxid)[0]) == ((200, b"first"), 404)


def test_the_past_begins_anew_at_a_restore(start_gateway):
    gateway = start_gateway()
    api, database = gateway.api, gateway.database
    before = put(api, "/a", "before")
    gateway.stop()
    done = run_pgkeeper("restored", "--db", database.conninfo(), "--schema", database.schema)
    assert done.returncode == 0, done.stderr
    gateway.start()
    jump = put(api, "/a", "after") - 1
    for _ in range(2):
        for zxid in (before, jump - 1):
            refused = api.get(f"/v1/nodes/a?at={zxid}")
            assert (outcome(refused), refused["oldest_zxid"]) == ((410, "compacted"), jump)
        assert read(api, "/a", "raw", jump) == (200, b"before")
        gateway.restart()


def test_a_slow_read_of_the_past_holds_up_nobody(gateway, root):
    api = gateway.api
    zxid = put(api, root, "old")
    snapshot(api)
    put(api, root, "new")
    with gateway.database.holding("LOCK TABLE past_nodes"):
        waiting = in_background(read, api, root, "raw", zxid)
        gateway.database.wait_until_blocked("past")
        put(api, root, "newer")
        assert len(api.get(f"/v1/history{root}")["events"]) == 4
    assert waiting.result(PATIENCE_S) == (200, b"old")


@pytest.mark.release_only
@pytest.mark.parametrize("suffixes", [[""], ["", "-b"]], ids=["plain", "between-a-node-and-below"])
def test_a_walk_fetches_each_row_only_a_few_times(start_gateway, suffixes):
    def rows_fetched():
        return gateway.database.sql("SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_user_tables"
                                    " WHERE relid = 'snapshot_nodes'::regclass")[0][0]

    gateway = start_gateway()
    api = gateway.client(validate=False)
    paths = [f"/t/{number:05}{suffix}" for number in range(15000) for suffix in suffixes]
    for first in range(0, len(paths), 5000):
        zxid = multi(api, *({"op": "put", "path": path, "parents": True}
                            for path in paths[first:first + 5000]), expect=200).zxid
    snapshot(api)
    put(api, "/later")
    assert api.get(f"/v1/nodes/t?count&at={zxid}", expect=200)["count"] == len(paths)
    gateway.stop()  # A backend reports its counts as it ends.
    eventually(lambda: rows_fetched() >= len(paths))
    assert rows_fetched() < 6 * len(paths)
