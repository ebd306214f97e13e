"""A crowd's long work is spread over turns of the loop, and a bystander is served in each.

A connection's pipelined requests are served one at a time, so their replies show the steps.
"""

import re
from contextlib import ExitStack
from itertools import count

import pytest

from api.checks import Wire, head
from coordination.calls import MIB, await_stat, multi
from support.waiting import eventually
from zookeeper import frames as f

pytestmark = pytest.mark.release_only
CROWD = 500


@pytest.fixture(scope="module")
def gateway(start_module_gateway):
    return start_module_gateway("--lease-ms", 30_000, "--max-pending-bytes", 8 * MIB)


@pytest.fixture
def wire(gateway):
    with ExitStack() as stack:
        yield lambda first=b"": stack.enter_context(Wire(gateway, first))
    await_stat(gateway.api, "watches", 0)


def steps_holding_memory(bystander, write):
    bystander.socket.sendall(write + head("GET /v1/stats") * 50)
    assert bystander.reply().status == 200
    return sum(bystander.reply()["memory"]["held"] > 0 for _ in range(50))


def test_large_events_go_to_a_crowd_of_streams_in_turns(api, root, wire):
    streams = [wire(head(f"GET /v1/watch{root}", "Accept: text/event-stream"))
               for _ in range(CROWD)]
    await_stat(api, "watches", CROWD)
    value = b"\n" * 17_000
    write = head(f"PUT /v1/nodes{root}", f"Content-Length: {len(value)}") + value
    assert steps_holding_memory(wire(), write) > 4
    for stream in streams:
        while (line := stream.input.readline()) and not line.endswith(b'"utf8"}]}\n'):
            pass
        assert line


def test_many_notices_go_to_a_crowd_of_watchers_in_turns(gateway, api, root, dial, wire):
    paths = [f"{root}/{number}" for number in range(300)]
    multi(api, *({"op": "create", "path": path} for path in paths), expect=200)
    watchers = [dial(gateway) for _ in range(2 * CROWD)]
    for watcher in watchers:
        watcher.socket.sendall(f.handshake() + watcher.encode(f.add_watch(root, True)))
    await_stat(api, "watches", len(watchers))
    idle = api.stats()["memory"]["held"]
    bystander = wire(head(f"DELETE /v1/nodes{root}?recursive") + head("GET /v1/stats") * 500)
    assert bystander.reply().status == 200
    held = {bystander.reply()["memory"]["held"] for _ in range(500)}
    assert len(held - {idle}) > 1
    eventually(lambda: api.stats()["memory"]["held"] == idle, "all to be sent")
    watchers[-1].read_grant()
    assert len(watchers[-1].events()) == len(paths) + 1
    for watcher in watchers:
        watcher.close()


def test_large_listings_are_written_in_slices_and_one_at_a_time(gateway, root, wire):
    api = gateway.client(validate=False)
    for _ in range(3):
        multi(api, *[{"op": "create", "path": f"{root}/", "sequential": True}] * 10_000, expect=200)
    bystander, *listers = [wire() for _ in range(6)]
    await_accepted(api, listers)
    before = bystander.ask(head("GET /metrics"))
    gateway.freeze()
    for each in listers:
        each.socket.sendall(head(f"GET /v1/nodes{root}?recursive&stale&limit=100000"))
    gateway.thaw()
    unanswered = []
    for step in count(1):
        metrics = bystander.ask(head("GET /metrics"))
        answered = replies_sent(metrics) - replies_sent(before) - step
        unanswered.append(listings_made(metrics) - listings_made(before) - answered)
        if answered == len(listers):
            break
    # One is being measured, and the one before it may have yet to be sent.
    assert max(unanswered) <= 2
    for each in listers:
        assert [node["path"] for node in each.reply()["descendants"]] == [
            f"{root}/{number:010}" for number in range(30_000)]


def await_accepted(api, crowd):
    peer = "%s:%d" % crowd[-1].socket.getsockname()
    eventually(lambda: f'"{peer}"' in api.get("/v1/connections").text, "the last to be accepted")


def listings_made(metrics):
    return sum(map(int, re.findall(r'requests_total\{op="descendants".* (\d+)', metrics.text)))


def replies_sent(metrics):
    return int(re.search(r'responses_total\{code="200"\} (\d+)', metrics.text)[1])


@pytest.mark.parametrize("route", ["/v1/connections", "/openapi.json"])
def test_long_replies_take_turns(gateway, api, wire, route):
    bystander, *crowd = [wire() for _ in range(201)]
    await_accepted(api, crowd)
    before = replies_sent(api.get("/metrics"))
    gateway.freeze()
    for each in crowd:
        each.socket.sendall(head(f"GET {route}"))
    bystander.socket.sendall(head("GET /healthz") + head("GET /metrics"))
    gateway.thaw()
    bystander.reply()
    assert replies_sent(bystander.reply()) - before < len(crowd)
    assert {each.input.readline().split()[1] for each in crowd} == {b"200"}


def test_four_letter_words_take_turns(gateway, api, dial, wire):
    bystander, crowd = wire(), [dial(gateway) for _ in range(CROWD)]
    await_accepted(api, crowd)
    gateway.freeze()
    for each in crowd:
        each.socket.sendall(b"cons")
    bystander.socket.sendall(head("GET /v1/stats") * 50)
    gateway.thaw()
    most_held = max(bystander.reply()["memory"]["held"] for _ in range(50))
    answers = [len(each.read_to_end()) for each in crowd]
    assert all(answers) and most_held < sum(answers) // 4


def test_zookeepers_long_writes_wait_unparsed_once_their_line_is_full(gateway, api, root, connect):
    first, *crowd = [connect(gateway) for _ in range(21)]
    with gateway.database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        first.send(f.multi(*[f.set_data(root)] * 10_000))
        await_stat(api, "outstanding", 1)
        for client in crowd:
            client.send(f.multi(*[f.set_data(root, bytes(3000))] * 300))
        eventually(lambda: api.stats()["memory"]["held"] > 8 * 900_000, "the writes to arrive")
        assert min(api.stats()["memory"]["held"] for _ in range(100)) > 8 * 900_000
    assert not any(client.replies()[0].error for client in [first, *crowd])
    assert api.get(f"/v1/nodes{root}")["stat"]["version"] == 10_000 + 20 * 300
