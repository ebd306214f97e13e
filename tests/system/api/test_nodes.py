"""Creating, reading, replacing and deleting nodes of every kind."""

import time

import pytest

from api.checks import assert_refused, exists, node
from coordination.calls import children, multi, put
from support.waiting import eventually, in_parallel


def test_the_stat_follows_a_nodes_life(api, root):
    path, before_ms = f"{root}/a", time.time_ns() // 1_000_000
    created = api.post(f"/v1/nodes{path}", "one", expect=201)
    zxid, ctime = created.zxid, created["stat"]["ctime"]
    assert before_ms <= ctime <= time.time() * 1000
    stat = {"czxid": zxid, "mzxid": zxid, "pzxid": zxid, "ctime": ctime, "mtime": ctime,
            "version": 0, "cversion": 0, "aversion": 0, "ephemeral_owner": None, "data_length": 3,
            "num_children": 0}
    assert created.json == {"path": path, "stat": stat}

    replaced = api.put(f"/v1/nodes{path}", "three", expect=200)
    stat.update(mzxid=zxid + 1, mtime=replaced["stat"]["mtime"], version=1, data_length=5)
    assert replaced.json == {"path": path, "stat": stat} and stat["mtime"] >= ctime

    put(api, f"{path}/x")
    put(api, f"{path}/y")
    assert api.delete(f"/v1/nodes{path}/x").json == {"path": f"{path}/x", "deleted": 1}
    stat.update(pzxid=zxid + 4, cversion=3, num_children=1)
    assert node(api, path) == {"path": path, "data": "three", "encoding": "utf8", "stat": stat}


def test_post_never_replaces_and_put_does_either(api, root):
    assert api.put(f"/v1/nodes{root}/a", "first", expect=201).headers["Location"].endswith("/a")
    assert_refused(api.post(f"/v1/nodes{root}/a", "second"), 409, "node_exists")
    assert node(api, f"{root}/a")["data"] == "first"
    assert "Location" not in api.put(f"/v1/nodes{root}/a", "third", expect=200).headers


def test_what_is_missing_is_named(api, root):
    for method, path in (("GET", "/a"), ("DELETE", "/a"), ("POST", "/a/b"), ("PUT", "/a/b")):
        reply = api.request(method, f"/v1/nodes{root}{path}")
        assert_refused(reply, 404, "no_node")
        assert reply["path"] == f"{root}/a"


def test_head_is_get_without_the_body(api, root):
    got, headed = api.get(f"/v1/nodes{root}"), api.head(f"/v1/nodes{root}", expect=200)
    assert headed.headers["ETag"] == got.headers["ETag"] == f'"{got["stat"]["mzxid"]}"'
    assert int(headed.headers["Content-Length"]) == len(got.body)
    api.head(f"/v1/nodes{root}/none", expect=404)
    assert node(api, root) == got.json


def test_parents_are_empty_persistent_and_of_the_same_transaction(api, root):
    token = api.open_session()
    zxid = api.post(f"/v1/nodes{root}/a/b/c?parents&ephemeral", "leaf", session=token).zxid
    made = api.get(f"/v1/nodes{root}?recursive")["descendants"]
    assert [(one["data"], one["stat"]["czxid"], bool(one["stat"]["ephemeral_owner"]))
            for one in made] == [("", zxid, False), ("", zxid, False), ("leaf", zxid, True)]


def test_only_a_recursive_delete_takes_children(api, root):
    put(api, f"{root}/a/b/c")
    put(api, f"{root}/a/d")
    zxid = put(api, f"{root}/ab")
    assert_refused(api.delete(f"/v1/nodes{root}/a"), 409, "not_empty")
    assert_refused(api.delete(f"/v1/nodes{root}/a?recursive&if_version=1"), 412, "bad_version")
    reply = api.delete(f"/v1/nodes{root}/a?recursive")
    assert (reply["deleted"], reply.zxid, children(api, root)) == (4, zxid + 1, ["ab"])


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
@pytest.mark.parametrize("query, tag", [
    ("if_version={version}", ""), ("if_mzxid={mzxid}", ""), ("", '"{mzxid}"'), ("", "{mzxid}")])
def test_a_condition_must_hold_and_never_creates(api, root, method, query, tag):
    def write(path, stat):
        return api.request(method, f"/v1/nodes{path}?{query.format(**stat)}",
                           headers={"If-Match": tag.format(**stat)} if tag else {})

    old, new = node(api, root)["stat"], api.put(f"/v1/nodes{root}")["stat"]
    assert_refused(write(f"{root}/none", old), 404, "no_node")
    assert_refused(write(root, old), 412, "bad_version")
    assert write(root, new).zxid == new["mzxid"] + 1


def test_only_the_mzxid_notices_a_node_made_again(api, root):
    etag = api.get(f"/v1/nodes{root}?raw").headers["ETag"]
    multi(api, {"op": "delete", "path": root}, {"op": "create", "path": root}, expect=200)
    api.put(f"/v1/nodes{root}", headers={"If-Match": etag}, expect=412)
    written = api.put(f"/v1/nodes{root}?if_version=0", expect=200)
    api.put(f"/v1/nodes{root}", headers={"If-Match": written.headers["ETag"]}, expect=200)


def test_if_match_star_asks_only_that_the_node_exist(api, root):
    api.put(f"/v1/nodes{root}", headers={"If-Match": "*"}, expect=200)
    api.put(f"/v1/nodes{root}/none", headers={"If-Match": "*"}, expect=404)


@pytest.mark.parametrize("method, query, header, value", [
    ("PUT", "", "If-Match", ""), ("PUT", "", "If-Match", 'W/"1"'), ("POST", "", "If-Match", '"1"'),
    ("PUT", "", "If-Match", '"a", "b"'), ("PUT", "if_mzxid=2", "If-Match", '"1"'),
    ("PUT", "", "If-None-Match", "*"),
])
def test_a_conditional_header_is_never_ignored(api, root, method, query, header, value):
    reply = api.request(method, f"/v1/nodes{root}/a?{query}", headers={header: value})
    assert_refused(reply, 400, "bad_request", header)


def test_compare_and_set_loses_no_increment(api, root):
    def increment(_):
        while True:
            seen = node(api, root)
            target = f"/v1/nodes{root}?if_version={seen['stat']['version']}"
            if api.put(target, str(int(seen["data"] or 0) + 1)).status == 200:
                return

    in_parallel(increment, range(12))
    assert node(api, root)["data"] == "12"


def test_a_sequence_counts_every_create_under_the_parent(api, root):
    def create(prefix):
        return api.post(f"/v1/nodes{root}/{prefix}?sequential", expect=201)["path"]

    assert create("job-") == f"{root}/job-0000000000"
    put(api, f"{root}/plain")
    api.delete(f"/v1/nodes{root}/plain", expect=200)
    assert create("") == f"{root}/0000000002"
    assert sorted(in_parallel(create, ["n"] * 7)) == [f"{root}/n{n:010}" for n in range(3, 10)]


def test_an_ephemeral_needs_a_session_and_has_no_children(api, root):
    for method in ("POST", "PUT"):
        assert_refused(api.request(method, f"/v1/nodes{root}/a?ephemeral"), 400, "session_required")
    session = api.post("/v1/sessions").json
    made = api.post(f"/v1/nodes{root}/a?ephemeral&sequential", session=session["token"])
    assert made["stat"]["ephemeral_owner"] == session["id"]
    for below in ("b", "b/c?parents"):
        assert_refused(api.post(f"/v1/nodes{made['path']}/{below}"), 409,
                       "no_children_for_ephemerals")


def test_put_ephemeral_replaces_only_the_sessions_own_node(api, root):
    mine, other = api.open_session(), api.open_session()
    target = f"/v1/nodes{root}/a"
    owner = api.put(f"{target}?ephemeral", session=mine, expect=201)["stat"]["ephemeral_owner"]
    api.put(f"{target}?ephemeral", session=mine, expect=200)
    assert_refused(api.put(f"{target}?ephemeral", session=other), 409, "not_owner")
    assert_refused(api.put(f"/v1/nodes{root}?ephemeral", session=mine), 409, "not_owner")
    assert api.put(target, session=other, expect=200)["stat"]["ephemeral_owner"] == owner


def await_reaper(api, root):
    """Returns once nodes that were due to go by now would have gone."""
    api.post(f"/v1/nodes{root}/marker?ttl_ms=1", expect=201)
    eventually(lambda: not exists(api, f"{root}/marker"), "the reaper")


def test_a_container_goes_with_its_last_child(api, root):
    for name in ("used", "unused"):
        assert api.post(f"/v1/nodes{root}/{name}?container")["container"] is True
    put(api, f"{root}/used/a")
    put(api, f"{root}/used/b")
    api.delete(f"/v1/nodes{root}/used/a", expect=200)
    await_reaper(api, root)
    assert node(api, f"{root}/used")["container"] is True
    api.delete(f"/v1/nodes{root}/used/b", expect=200)
    eventually(lambda: children(api, root) == ["unused"], "the container to go")


def test_a_lifetime_runs_from_the_last_set_and_waits_for_children(api, root):
    path = f"{root}/a"
    multi(api, {"op": "create", "path": path, "ttl_ms": 300},
          {"op": "create", "path": f"{path}/child"}, expect=200)
    time.sleep(0.3)
    await_reaper(api, root)
    assert node(api, path)["ttl_ms"] == 300
    renewed = multi(api, {"op": "set", "path": path}, {"op": "delete", "path": f"{path}/child"})
    deleted, = api.get(f"/v1/watch{path}?after={renewed.zxid}")["events"]
    assert deleted["type"] == "deleted"
    assert deleted["time"] >= renewed["results"][0]["stat"]["mtime"] + 300


@pytest.mark.parametrize("query, named", [
    ("ephemeral&container", "combined"), ("container&ttl_ms=5", "combined"), ("ttl_ms=0", "from 1"),
    (f"ttl_ms={1 << 40}", str((1 << 40) - 1)), ("if_version=0", "if_version"),
])
def test_a_create_that_makes_no_sense_is_refused(api, root, query, named):
    assert_refused(api.post(f"/v1/nodes{root}/a?{query}"), 400, "bad_request", named)
