"""Opening, renewing, listing and ending sessions."""

import time
from unittest.mock import ANY

import pytest

from api.checks import Wire, assert_refused, exists, head
from coordination.calls import children
from support.ports import HOST
from support.waiting import eventually, in_parallel


@pytest.mark.parametrize("body, granted", [
    ("", 30_000), ("\r\n", 30_000), ("{}", 30_000), ('{"timeout_ms":4500}', 4500),
    ('{"timeout_ms":0}', 1000), ('{"timeout_ms":5e3}', 5000),
    ('{"timeout_ms":4294968296}', 600_000), ('{"timeout_ms":-1}', 1000),
])
def test_the_timeout_is_clamped(api, body, granted):
    opened = api.post("/v1/sessions", body, expect=201)
    assert (opened["timeout_ms"], opened.headers["Cache-Control"]) == (granted, "no-store")
    api.delete(f"/v1/sessions/{opened['id']}")


@pytest.mark.parametrize("query, body, named", [
    ("", '{"timeout":5000}', "timeout_ms"), ("", '{"timeout_ms":"5000"}', "whole number"),
    ("", '{"timeout_ms":0.5}', "whole number"), ("", "timeout_ms=5000", "JSON"),
    ("timeout_ms=5000", "", "timeout_ms"),
])
def test_a_timeout_that_would_be_lost_is_refused(api, query, body, named):
    assert_refused(api.post(f"/v1/sessions?{query}", body), 400, "bad_request", named)


def test_a_session_lists_its_nodes_and_takes_them_with_it(gateway, api, root):
    session, other = api.post("/v1/sessions").json, api.open_session()
    token = session["token"]
    for name in ("b", "a", "taken-over"):
        api.post(f"/v1/nodes{root}/{name}?ephemeral", session=token, expect=201)
    api.post(f"/v1/nodes{root}/persistent", session=token, expect=201)
    api.delete(f"/v1/nodes{root}/taken-over", expect=200)
    zxid = api.post(f"/v1/nodes{root}/taken-over?ephemeral", session=other).zxid
    assert api.get("/v1/sessions/current", session=token).json == {
        "id": session["id"], "timeout_ms": 30_000, "ephemerals": [f"{root}/a", f"{root}/b"]}

    with Wire(gateway) as wire:
        closed = wire.ask(head("DELETE /v1/sessions/current", f"X-Session: {token}"))
        assert (closed.json, closed.zxid) == ({"id": session["id"], "deleted": 2}, zxid + 1)
        assert closed.headers["Connection"] == "close" and wire.ended()
    assert children(api, root) == ["persistent", "taken-over"]


def test_a_ping_gives_the_zxid_and_takes_none(api):
    opened = api.post("/v1/sessions")
    assert api.post("/v1/ping", session=opened["token"]).json == {"zxid": opened.zxid}
    assert api.get("/v1/ping").json == {"zxid": opened.zxid}


@pytest.mark.parametrize("method, route", [
    ("POST", "ping"), ("GET", "sessions/current"), ("DELETE", "sessions/current")])
def test_some_routes_need_a_session(api, method, route):
    assert_refused(api.request(method, f"/v1/{route}"), 400, "session_required", "X-Session")


def test_only_the_whole_token_names_a_session(api):
    session = api.post("/v1/sessions").json
    token = session["token"]
    mistyped = token[:-1] + ("1" if token.endswith("0") else "0")
    for wrong in (session["id"], token[:-1], mistyped, "null", ""):
        for target in ("/v1/ping", "/v1/ping?stale"):
            assert_refused(api.get(target, session=wrong), 410, "session_expired")
    api.post("/v1/ping", session=token, expect=200)


def test_any_request_renews_a_session_but_a_stale_one(api, root):
    def outlives_its_timeout(target):
        token = api.open_session(1500)
        ends = time.monotonic() + 2
        while time.monotonic() < ends:
            api.get(target, session=token)
            time.sleep(0.1)
        return api.post("/v1/ping", session=token).status == 200

    def expires(target):
        sent_ms = time.time_ns() // 1_000_000
        token = api.open_session(1000)
        made = api.post(f"/v1/nodes{root}/a?ephemeral", session=token, expect=201)
        eventually(lambda: api.get(target, session=token).status == 410, "the session to expire")
        deleted, = api.get(f"/v1/watch{root}/a?after={made.zxid}")["events"]
        return deleted["time"] >= sent_ms + 1000 and not exists(api, f"{root}/a")

    cases = [(outlives_its_timeout, target) for target in
             (f"/v1/nodes{root}", "/v1/nodes/none", "/v1/nodes/?misspelt", "/v1/stats")]
    cases.append((expires, f"/v1/nodes{root}?stale"))
    assert in_parallel(lambda case: case[0](case[1]), cases) == [True] * len(cases)


def test_sessions_are_listed_in_pages_and_without_their_tokens(start_gateway):
    gateway = start_gateway()
    api = gateway.api
    sessions = sorted((api.post("/v1/sessions").json for _ in range(3)), key=lambda one: one["id"])
    api.post("/v1/nodes/a?ephemeral", session=sessions[2]["token"], expect=201)
    first = api.get("/v1/sessions?limit=2")
    assert [one["id"] for one in first["sessions"]] == [one["id"] for one in sessions[:2]]
    assert api.get(f"/v1/sessions?limit=1&after={first['next']}").json == {"sessions": [{
        "id": sessions[2]["id"], "timeout_ms": 30_000, "ephemeral_count": 1,
        "ephemerals": ["/a"], "name": None, "user": None, "peer": HOST, "gateway": gateway.url,
        "opened_time": ANY}]}


def test_ending_anothers_session_leaves_the_callers_own(api, root):
    theirs, mine = api.post("/v1/sessions").json, api.open_session()
    api.post(f"/v1/nodes{root}/a?ephemeral", session=theirs["token"], expect=201)
    ended = api.delete(f"/v1/sessions/{theirs['id'].upper()}", session=mine)
    assert ended.json == {"id": theirs["id"], "deleted": 1}
    assert ended.headers["Connection"] != "close" and children(api, root) == []
    for unknown in (theirs["id"], "0" * 16):
        assert_refused(api.delete(f"/v1/sessions/{unknown}", session=mine), 404, "no_node")
    assert_refused(api.delete("/v1/sessions/", session=mine), 400, "bad_request", "16 hex digits")
    api.post("/v1/ping", session=theirs["token"], expect=410)
    api.post("/v1/ping", session=mine, expect=200)
