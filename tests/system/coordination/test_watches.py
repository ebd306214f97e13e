"""Watches by long poll."""

import time

import pytest

from coordination.calls import (LONG_WAIT, MIB, anyone, await_stat, brief, digest, multi, outcome,
                                present_zxid, put, send_raw, set_acl, watched)
from support.waiting import eventually, in_background


def test_events_tell_a_nodes_whole_life(api, root):
    path, start = f"{root}/a", present_zxid(api)
    created = api.post(f"/v1/nodes{path}", "one", expect=201)
    changed = api.put(f"/v1/nodes{path}", b"\x00\xff", expect=200)
    guarded = set_acl(api, path, anyone(), digest(("app", "secret")))
    deleted = api.delete(f"/v1/nodes{path}", expect=200)

    reply = api.get(f"/v1/watch{path}?after={start}", expect=200)

    events = reply["events"]
    times = [event.pop("time") for event in events]
    binary = {"path": path, "data": "AP8=", "encoding": "base64", "version": 1}
    assert events == [
        {"zxid": created.zxid, "type": "created", "path": path, "data": "one", "encoding": "utf8",
         "version": 0},
        {"zxid": changed.zxid, "type": "changed", **binary},
        {"zxid": guarded.zxid, "type": "acl", **binary},
        {"zxid": deleted.zxid, "type": "deleted", "path": path}]
    assert times[:2] == [created["stat"]["ctime"], changed["stat"]["mtime"]]
    assert reply["zxid"] == reply.zxid == deleted.zxid


@pytest.mark.parametrize("scope, heard", [
    ("", ["/a"]),
    ("recursive=false", ["/a"]),
    ("children", ["/a", "/a/b"]),
    ("recursive", ["/a", "/a/b", "/a/b/c"]),
])
def test_scope_widens_a_watch_but_never_to_a_neighbour(api, root, scope, heard):
    start = present_zxid(api)
    for path in ("/a", "/a/b", "/a/b/c", "/ab", "/ab/b", "/a-", ""):
        put(api, root + path)
    events = watched(api, f"{root}/a", start, scope or "limit=100")
    assert [path for _, path, _ in brief(events, root)] == heard


def test_the_root_can_be_watched_and_sessions_are_no_events(api, root):
    start = present_zxid(api)
    api.delete("/v1/sessions/current", session=api.open_session(), expect=200)
    put(api, root, "top")
    put(api, f"{root}/a", "deep", headers={"Idempotency-Key": root})
    top, deep = ("changed", root, "top"), ("created", f"{root}/a", "deep")
    assert brief(watched(api, "/", start)) == [top, deep]
    assert brief(watched(api, "/", start, "children")) == [top]


def test_paths_are_decoded_and_a_trailing_slash_is_ignored(api, root):
    start = present_zxid(api)
    put(api, f"{root}/caf%C3%A9%20100%25", 'line\n"two"')
    assert brief(watched(api, f"{root}/caf%C3%A9%20100%25/", start), root) == [
        ("created", "/café 100%", 'line\n"two"')]


@pytest.mark.parametrize("scope, below", [("", ""), ("&children", "/b"), ("&recursive", "/b/c")])
def test_a_waiting_watch_hears_the_next_change_only(api, gateway, root, scope, below):
    path = f"{root}/a{below}"
    put(api, path, "old")
    waiting = in_background(api.get, f"/v1/watch{root}/a?{LONG_WAIT}{scope}", expect=200)
    await_stat(api, "watches", 1)
    put(gateway.api, f"{path}/too-deep" if scope != "&recursive" else f"{root}/aside")
    zxid = put(gateway.api, path, "new")
    assert brief(waiting.result()["events"]) == [("changed", path, "new")]
    assert waiting.result()["zxid"] == zxid


def test_a_wait_ends_empty_with_the_cursor_past_other_changes(api, root):
    start = present_zxid(api)
    zxid = put(api, f"{root}/other")
    began = time.monotonic()
    reply = api.get(f"/v1/watch{root}/absent?after={start}&wait_ms=120", expect=200)
    assert time.monotonic() - began >= 0.11
    assert reply.json == {"zxid": zxid, "events": []}


def test_limit_pages_events_and_never_splits_a_transaction(api, root):
    cursor = present_zxid(api)
    put(api, f"{root}/first")
    put(api, f"{root}/x/y/z")
    api.delete(f"/v1/nodes{root}/x?recursive", expect=200)
    put(api, f"{root}/last")
    pages = []
    for _ in range(4):
        reply = api.get(f"/v1/watch{root}?recursive&limit=1&after={cursor}", expect=200)
        pages.append([path for _, path, _ in brief(reply["events"], root)])
        cursor = reply["zxid"]
    assert pages == [["/first"], ["/x", "/x/y", "/x/y/z"], ["/x/y/z", "/x/y", "/x"], ["/last"]]


def test_each_step_of_a_multi_is_an_event_and_a_failed_one_is_none(api, root):
    path, start = f"{root}/a", present_zxid(api)
    steps = [{"op": "create", "path": path, "data": "1"}, {"op": "set", "path": path, "data": "2"},
             {"op": "get", "path": path}, {"op": "delete", "path": path}]
    multi(api, *steps, {"op": "check", "path": path}, expect=404)
    zxid = multi(api, *steps, expect=200).zxid
    events = watched(api, root, start)
    assert brief(events) == [("created", path, "1"), ("changed", path, "2"),
                             ("deleted", path, None)]
    assert {event["zxid"] for event in events} == {zxid}


def test_deletes_by_the_server_are_events(api, root):
    session, start = api.open_session(), present_zxid(api)
    api.post(f"/v1/nodes{root}/box?container", expect=201)
    api.post(f"/v1/nodes{root}/box/member?ephemeral", session=session, expect=201)
    api.post(f"/v1/nodes{root}/brief?ttl_ms=1", expect=201)
    api.delete("/v1/sessions/current", session=session, expect=200)
    deleted = set()
    while len(deleted) < 3:
        reply = api.get(f"/v1/watch{root}?recursive&after={start}&{LONG_WAIT}", expect=200)
        deleted |= {path for kind, path, _ in brief(reply["events"], root) if kind == "deleted"}
        start = reply["zxid"]
    assert deleted == {"/box", "/box/member", "/brief"}


def test_a_page_ends_at_16_mib(gateway, root):
    api, start = gateway.api, present_zxid(gateway.api)
    zxids = [put(api, root, "x" * MIB) for _ in range(18)]
    first = api.get(f"/v1/watch{root}?after={start}", expect=200)
    assert len(first["events"]) <= 16
    events = first["events"] + watched(api, root, first["zxid"])
    assert [event["zxid"] for event in events] == zxids


def test_a_cursor_from_the_future_is_refused(api, root):
    reply = api.get(f"/v1/watch{root}?after={present_zxid(api) + 1000}")
    assert outcome(reply) == (409, "zxid_ahead")


def test_a_cursor_from_one_gateway_works_at_once_on_another(gateway, follower, root):
    for number in range(30):
        writer, reader = (gateway, follower) if number % 2 else (follower, gateway)
        zxid = put(writer.api, root, str(number))
        reply = reader.api.get(f"/v1/watch{root}?after={zxid}&wait_ms=0", expect=200)
        assert reply.json == {"zxid": zxid, "events": []}


@pytest.mark.parametrize("query", [
    "after=", "after=-1", "after=x", "after=1.5", "after=99999999999999999999", "after=1&after=1",
    "aftr=1", "before=1", "wait_ms=-1", "wait_ms=600001", "limit=0", "limit=100001",
    "children=maybe",
])
def test_a_bad_parameter_is_named(gateway, query):
    reply = gateway.api.get(f"/v1/watch/a?{query}")
    assert reply.status in (400, 413)
    assert query.partition("=")[0] in reply["detail"]


@pytest.mark.parametrize("route", ["watch", "history", "locks", "acl"])
@pytest.mark.parametrize("path", ["/a//b", "/a/../b", "/a%00b"])
def test_a_bad_path_is_refused(gateway, route, path):
    assert outcome(gateway.api.get(f"/v1/{route}{path}")) == (400, "bad_path")


def test_a_watch_with_a_dead_session_is_refused(api, root):
    session = api.open_session()
    api.delete("/v1/sessions/current", session=session, expect=200)
    for route in ("watch", "history", "locks", "acl"):
        assert outcome(api.get(f"/v1/{route}{root}", session=session)) == (410, "session_expired")


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_watchers_that_left_are_freed(api, serving, root, accept):
    sockets = [send_raw(serving, f"GET /v1/watch{root}?{LONG_WAIT}", f"Accept: {accept}")
               for _ in range(20)]
    await_stat(api, "watches", 20)
    peers = {"%s:%d" % sock.getsockname() for sock in sockets}

    def connected():
        return peers & {each["peer"] for each in api.get("/v1/connections")["connections"]}

    assert connected() == peers
    for sock in sockets:
        sock.close()
    await_stat(api, "watches", 0)
    eventually(lambda: not connected(), "the connections to be freed")
