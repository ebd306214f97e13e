"""Watches by Server-Sent Events."""

import re
from contextlib import ExitStack
from pathlib import Path

import pytest

from coordination.calls import (LONG_WAIT, MIB, await_stat, brief, outcome, present_zxid, put,
                                send_raw, watched)
from support.waiting import eventually, in_background

STREAM = {"Accept": "text/event-stream"}


def resident_bytes(gateway):
    status = Path(f"/proc/{gateway.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024


def test_a_stream_opens_with_its_id_and_sends_a_message_a_transaction(api, root):
    start = present_zxid(api)
    with api.stream(f"/v1/watch{root}?recursive") as stream:
        assert stream.headers.get_content_type() == "text/event-stream"
        opening = next(stream)
        assert (opening.id, opening.data) == (start, None)
        zxids = [put(api, f"{root}/a/b", "x\n\nid: 7\r\ndata: y"), put(api, root, b"\xff")]
        messages = [stream.next_with_data() for _ in zxids]
    assert [message.id for message in messages] == zxids
    assert [message.json["zxid"] for message in messages] == zxids
    assert messages[0].json["events"] + messages[1].json["events"] == watched(api, root, start)


def test_a_backlog_is_also_a_message_a_transaction(api, root):
    start = present_zxid(api)
    zxids = [put(api, root, str(number)) for number in range(5)]
    with api.stream(f"/v1/watch{root}?after={start}&limit=2") as stream:
        assert next(stream).id == start
        assert [stream.next_with_data().id for _ in zxids] == zxids


def test_last_event_id_resumes_and_beats_the_url(api, root):
    start = present_zxid(api)
    seen = put(api, root, "seen")
    put(api, root, "missed")
    with api.stream(f"/v1/watch{root}?after={start}", {"last-event-id": str(seen)}) as stream:
        assert brief(stream.next_with_data().json["events"]) == [("changed", root, "missed")]


@pytest.mark.parametrize("accept", ["Text/Event-Stream", "text/event-stream; charset=utf-8",
                                    "text/event-stream, application/json;q=0.5"])
def test_accept_is_read_as_clients_send_it(gateway, accept):
    with gateway.api.stream("/v1/watch/a", {"Accept": accept}) as stream:
        assert stream.headers.get_content_type() == "text/event-stream"


def test_a_stream_that_cannot_start_is_an_ordinary_error(api):
    bad_id = api.get("/v1/watch/a", headers={**STREAM, "Last-Event-ID": "soon"})
    assert outcome(bad_id) == (400, "bad_request")
    assert "Last-Event-ID" in bad_id["detail"]
    assert outcome(api.get("/v1/watch/a?after=999999999", headers=STREAM)) == (409, "zxid_ahead")


@pytest.mark.release_only
def test_an_idle_stream_repeats_its_id_past_other_changes(gateway, root):
    with gateway.api.stream(f"/v1/watch{root}/quiet") as stream:
        next(stream)
        zxid = put(gateway.api, f"{root}/other")
        heartbeat = next(stream)
    assert (heartbeat.id, heartbeat.data) == (zxid, None)


def test_one_change_reaches_every_stream(api, root):
    with ExitStack() as stack:
        streams = [stack.enter_context(api.stream(f"/v1/watch{root}")) for _ in range(128)]
        zxid = put(api, root, "news")
        assert {stream.next_with_data().id for stream in streams} == {zxid}


def test_stopping_ends_streams_and_polls(start_gateway):
    gateway = start_gateway()
    with gateway.api.stream("/v1/watch/a") as stream:
        poll = in_background(gateway.api.get, f"/v1/watch/a?{LONG_WAIT}")
        await_stat(gateway.api, "watches", 2)
        gateway.stop()
        assert all(message.data is None or message.event == "error" for message in stream)
    assert poll.result().code == "unavailable" or poll.result()["events"] == []


@pytest.mark.concurrent
def test_a_stream_ends_when_its_gateway_loses_the_database(start_gateway, start_proxy, database):
    proxy = start_proxy(database.postgres.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(proxy.port))
    with gateway.api.stream("/v1/watch/a") as stream:
        proxy.refuse()
        assert stream.next_with_data().json["code"] == "unavailable"
        assert list(stream) == []
    proxy.heal()
    gateway.wait_ready()


@pytest.mark.release_only
def test_streams_that_stop_reading_cost_little_and_lose_nothing(start_gateway):
    gateway = start_gateway("--lease-ms", 10_000)
    api = gateway.api
    before = resident_bytes(gateway)
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(send_raw(gateway, "GET /v1/watch/big", "Accept: text/event-stream"))
        await_stat(api, "watches", 40)
        late = stack.enter_context(api.stream("/v1/watch/big"))
        zxids = [put(api, "/big", "x" * MIB) for _ in range(64)]
        # Keeping every stream's backlog would take 2.5 GiB.
        assert resident_bytes(gateway) - before < 400 * MIB
        # The committed log in memory holds half of these: the rest come from PostgreSQL.
        assert [late.next_with_data().id for _ in zxids] == zxids
    eventually(lambda: api.stats()["connections"] == 1, "the streams to be freed")
