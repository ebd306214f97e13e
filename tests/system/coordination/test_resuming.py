"""A watcher gets every change or an error, wherever the log is kept and whatever dies."""

import itertools
import threading
import time
from contextlib import closing, suppress

import pytest

from coordination.calls import brief, history, multi, outcome, present_zxid, put, watched
from support.client import CONNECTION_ERRORS
from support.waiting import eventually, in_background

pytestmark = pytest.mark.concurrent

EVENT_TYPES = {"create": "created", "set": "changed", "delete": "deleted"}
LAST = ("created", "/w/last", "")


def write_until(stop, api, name, acknowledged):
    for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
        path = f"/w/{name}-{number % 3}"
        ops = [{"op": "put", "path": path, "data": str(number)},
               {"op": "put", "path": f"/elsewhere-{name}"}]
        if number % 4 == 0:
            ops.append({"op": "delete", "path": path})
        try:
            reply = multi(api, *ops)
        except CONNECTION_ERRORS:
            reply = None
        if reply and reply.status == 200:
            acknowledged.append(reply.zxid)
        else:
            time.sleep(0.02)


def poll_pages(api, cursor):
    while (reply := api.get(f"/v1/watch/w?recursive&limit=7&after={cursor}")).status == 200:
        cursor = reply["zxid"]
        yield reply.json
    assert reply.code == "unavailable"


def stream_pages(api, cursor):
    if api.get("/v1/ping").status == 200:
        with api.stream("/v1/watch/w?recursive", {"Last-Event-ID": str(cursor)}) as stream:
            for message in stream:
                if message.event == "error":
                    assert message.json["code"] == "unavailable"
                else:
                    yield message.json if message.data else {"zxid": message.id, "events": []}


def follow(pages, api, cursor):
    """Gathers events up to LAST, resuming whenever the pages end."""
    events, deadline = [], time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(*CONNECTION_ERRORS):
            for page in pages(api, cursor):
                cursor = page["zxid"]
                events += page["events"]
                if LAST in brief(page["events"]):
                    return events
        time.sleep(0.02)
    raise AssertionError(f"the watcher stopped at {cursor}")


def test_watchers_hear_exactly_the_committed_history_across_kills(start_gateway):
    gateway = start_gateway("--snap-count", 100)
    api, stop, acknowledged = gateway.client(validate=False), threading.Event(), []
    start = put(api, "/w")
    writers = [in_background(write_until, stop, api, name, acknowledged) for name in "abcd"]
    watchers = []
    try:
        for kill in (True, True, False):
            # Those that join after a restart begin in PostgreSQL and catch up with the writers.
            watchers += [in_background(follow, pages, api, start)
                         for pages in (poll_pages, stream_pages)]
            goal = len(acknowledged) + 200
            eventually(lambda: len(acknowledged) >= goal, "more writes")
            if kill:
                gateway.restart(kill=True)
    finally:
        stop.set()
    for writer in writers:
        writer.result()
    put(api, "/w/last")

    committed = [(zxid, EVENT_TYPES[op], path, None if op == "delete" else bytes(value).decode())
                 for zxid, op, path, value in gateway.database.sql(
                     "SELECT zxid, op, path, value FROM changes WHERE path LIKE '/w/%'")]
    committed.sort(key=lambda change: change[0])
    assert set(acknowledged) <= {zxid for zxid, *_ in committed}
    told = history(api, "/w", "recursive&limit=50")[-2::-1]  # Oldest first, without /w itself.
    for events in [watcher.result() for watcher in watchers] + [told]:
        assert [(event["zxid"], *brief([event])[0]) for event in events] == committed


def test_the_same_events_come_from_postgresql_as_from_memory(start_gateway):
    gateway = start_gateway()
    api, start = gateway.client(auth=("ann", "pw")), present_zxid(gateway.api)
    session = api.open_session()
    for path in ("/a_b", "/axb", "/a_b/c/d", "/a%25", "/a_b0", "/%C3%A9"):
        put(api, path, b"\x00" + path.encode(), session=session)
    api.delete("/v1/nodes/a_b?recursive", expect=200)
    questions = list(itertools.product(["/", "/a_b", "/a%25", "/%C3%A9"],
                                       ["limit=1", "children", "recursive&limit=2"]))

    def answers(client):
        return [(watched(client, path, start, scope), history(client, path, scope))
                if scope != "children" else watched(client, path, start, scope)
                for path, scope in questions]

    from_memory = answers(api)
    gateway.restart()
    assert answers(api) == from_memory
    assert answers(start_gateway(database=gateway.database).api) == from_memory


def test_a_blocked_read_of_old_log_stalls_nobody_else(start_gateway):
    gateway = start_gateway("--lease-ms", 10_000)
    api = gateway.api
    zxid = put(api, "/a", "old")
    gateway.restart()
    with closing(gateway.database.connect()) as blocker:
        blocker.cursor().execute("LOCK TABLE log")
        watch = in_background(api.get, f"/v1/watch/a?after={zxid - 1}")
        eventually(lambda: gateway.database.sql(
            "SELECT 1 FROM pg_stat_activity"
            " WHERE wait_event_type = 'Lock' AND application_name LIKE '% history'"))
        assert api.get("/v1/nodes/a?raw").text == "old"
        assert not watch.done()
    assert brief(watch.result()["events"]) == [("created", "/a", "old")]


def test_resuming_around_a_trim_gives_every_event_or_compacted(start_gateway):
    gateway = start_gateway("--retain-bytes", 1)
    api, expected = gateway.api, []
    put(api, "/t/0")
    for number in range(1, 6):
        # Every transaction begins with a delete, so the first one past the trim does.
        zxid = multi(api, {"op": "delete", "path": f"/t/{number - 1}"},
                     {"op": "create", "path": f"/t/{number}"}, expect=200).zxid
        expected += [(zxid, "deleted"), (zxid, "created")]
        api.post("/v1/snapshots", expect=200)
    eventually(lambda: api.stats()["log"]["oldest_zxid"] > expected[0][0], "a trim")
    gateway.restart()

    refusal = api.get("/v1/watch/t?recursive&after=0")
    assert outcome(refusal) == (410, "compacted")
    oldest = refusal["oldest_zxid"]
    for after in range(zxid + 1):
        reply = api.get(f"/v1/watch/t?recursive&wait_ms=0&after={after}")
        if after < oldest - 1:
            assert (reply.code, reply["oldest_zxid"]) == ("compacted", oldest)
        else:
            assert [(event["zxid"], event["type"]) for event in reply["events"]] == [
                event for event in expected if event[0] > after]

    with api.stream("/v1/watch/t?recursive", {"Last-Event-ID": str(oldest - 2)}) as stream:
        error = stream.next_with_data()
        assert (error.event, error.json["code"]) == ("error", "compacted")
        assert error.json["oldest_zxid"] == oldest
        assert list(stream) == []
        assert stream.last_id in (None, oldest - 2)

    page = api.get("/v1/history/t?recursive", expect=200).json
    assert (page["oldest_zxid"], "next" in page) == (oldest, False)
    assert [(event["zxid"], event["type"]) for event in reversed(page["events"])] == [
        event for event in expected if event[0] >= oldest]
