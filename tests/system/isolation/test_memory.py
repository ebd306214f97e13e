"""One budget for what both ports hold, and who pays when it is full."""

from contextlib import ExitStack

import pytest

from api.checks import Wire, assert_refused, head
from coordination.calls import MIB, await_stat, multi, put
from support.waiting import eventually, in_parallel
from zookeeper import frames as f
from zookeeper.raw import Closed
from zookeeper.test_misbehaviour import peak_memory

BUDGET = 16 * MIB
NAMES = 2000  # A listing of /wide takes 4 MB.
STREAM = "Accept: text/event-stream"


@pytest.fixture(scope="module")
def gateway(start_module_gateway):
    gateway = start_module_gateway("--lease-ms", 30_000, "--max-client-memory", BUDGET)
    put(gateway.api, "/wide")
    multi(gateway.api, *({"op": "create", "path": f"/wide/{n:02000}"} for n in range(NAMES)),
          expect=200)
    return gateway


@pytest.fixture(autouse=True)
def everything_is_given_back(gateway):
    yield
    eventually(lambda: memory(gateway)["held"] == 0, "the budget to be empty")


@pytest.fixture
def deaf(gateway):
    """Sends a request, and reads nothing until told to."""
    with ExitStack() as stack:
        yield lambda *lines: stack.enter_context(Wire(gateway, head(*lines)))


def memory(gateway):
    return gateway.api.stats()["memory"]


def requests_of(gateway, client):
    port = client.socket.getsockname()[1]
    return next(each["received"] for each in gateway.api.get("/v1/connections")["connections"]
                if each["peer"].endswith(f":{port}"))


def test_streams_that_are_far_behind_give_up_their_pages_and_lose_nothing(gateway, api, root, deaf):
    zxids = [put(api, root, "x" * (MIB // 4)) for _ in range(160)]
    dropped, peak = memory(gateway)["dropped"], peak_memory(gateway)
    target = f"/v1/watch{root}?after={zxids[0] - 1}"
    with api.stream(target) as late:
        for wire in [deaf(f"GET {target}", STREAM) for _ in range(20)]:
            assert wire.input.readline().split()[1] == b"200"
        assert memory(gateway)["held"] <= BUDGET
        assert [late.next_with_data().id for _ in zxids] == zxids
    assert memory(gateway)["dropped"] == dropped
    assert peak_memory(gateway) - peak < 20 * 16 * MIB


def test_what_many_wait_for_counts_once(gateway, api, root, deaf, connect):
    dropped = memory(gateway)["dropped"]
    for _ in range(40):
        deaf(f"GET /v1/watch{root}", STREAM)
    await_stat(api, "watches", 40)
    put(api, root, "x" * 1_000_000)
    for client in [connect(gateway) for _ in range(40)]:
        client.send(*[f.get_data(root)] * 4)
        eventually(lambda: requests_of(gateway, client) > 1, "its read to be taken")
    assert 1_000_000 < memory(gateway)["held"] < 4 * MIB
    assert memory(gateway)["dropped"] == dropped


def test_listings_wait_for_room_and_readers_get_every_one(gateway, connect):
    dropped = memory(gateway)["dropped"]
    clients = [connect(gateway) for _ in range(12)]
    for client in clients:
        client.send(f.get_children("/wide"))
    eventually(lambda: all(requests_of(gateway, each) > 1 for each in clients), "all to be taken")
    eventually(lambda: memory(gateway)["held"] > BUDGET // 2, "the budget to fill")
    assert memory(gateway)["held"] <= BUDGET
    assert in_parallel(lambda each: len(each.replies()[0].value), clients) == [NAMES] * 12
    assert memory(gateway)["dropped"] == dropped


def test_the_client_that_holds_most_makes_way_on_either_port(gateway, api, root, connect, deaf):
    put(api, root, b"x" * MIB)
    dropped = memory(gateway)["dropped"]
    modest = deaf(f"GET /v1/nodes{root}?raw")
    hog = connect(gateway)
    hog.send(f.multi_read(*[f.get_children("/wide")] * 3))
    eventually(lambda: memory(gateway)["held"] > 11 * MIB, "the hog's reply")
    assert len(api.get("/v1/nodes/wide?children", expect=200)["children"]) == NAMES
    assert memory(gateway)["dropped"] == dropped + 1
    with pytest.raises(Closed):
        hog.read()
    assert len(modest.reply().body) == MIB


def test_equals_are_refused_until_the_holders_have_stalled(gateway, api, deaf):
    statuses = [deaf("GET /v1/nodes/wide?children").input.readline().split()[1] for _ in range(3)]
    assert statuses == [b"200"] * 3
    assert_refused(api.get("/v1/nodes/wide?children"), 429, "throttled", "--max-client-memory")
    api.put("/v1/nodes/small", "x" * 10_000, expect=201)
    eventually(lambda: api.get("/v1/nodes/wide?children").status == 200, "one to be dropped")


def test_a_watcher_that_reads_nothing_is_dropped_and_keeps_its_session(gateway, api, root, connect,
                                                                       dial):
    watcher = connect(gateway)
    watcher.do(f.add_watch(root, True))
    path = f"{root}/".ljust(2000, "x")
    writer = connect(gateway)
    writer.do(f.create(path))
    dropped = memory(gateway)["dropped"]
    for _ in range(24):
        writer.do(*[f.set_data(path)] * 500)
        assert memory(gateway)["held"] <= BUDGET
    assert memory(gateway)["dropped"] == dropped + 1
    assert dial(gateway).resume(watcher) == watcher.grant


def test_the_events_of_a_large_transaction_come_whole_and_before_later_replies(gateway, api, root,
                                                                               connect):
    watcher = connect(gateway)
    watcher.do(f.add_watch(root, True))
    paths = [f"{root}/{n:0200}" for n in range(5000)]
    multi(api, *({"op": "create", "path": path} for path in paths), expect=200)
    put(api, root)
    watcher.send(f.exists(root))
    *events, reply = watcher.read_all()
    assert [event.path for event in events] == [*paths, root]
    assert reply.value.version == 1


def test_half_sent_frames_wait_for_room_and_then_all_arrive(gateway, root, connect):
    dropped = memory(gateway)["dropped"]
    clients = [connect(gateway) for _ in range(30)]
    frames = [client.encode(f.set_data(root, bytes(1_000_000))) for client in clients]
    for client, frame in zip(clients, frames):
        client.socket.sendall(frame[:70_000])
    eventually(lambda: memory(gateway)["held"] > BUDGET // 2, "the budget to fill")
    assert memory(gateway)["held"] <= BUDGET

    def finish(number):
        clients[number].socket.sendall(frames[number][70_000:])
        return clients[number].replies()[0].value.version

    assert sorted(in_parallel(finish, range(30))) == list(range(1, 31))
    assert memory(gateway)["dropped"] == dropped
