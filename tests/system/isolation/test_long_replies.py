"""A long reply is written as its client takes it, and can be far larger than the budget."""

import base64
from contextlib import ExitStack

import pytest

from api.checks import Wire, head
from coordination.calls import MIB, multi, put
from support.waiting import eventually

BUDGET = 4 * MIB
VALUES = [b"\x01" * MIB, "é\"\n".encode() * 100_000, b"\xff" * 300_001, b"", b"x" * 4097, b"small"]
NAMES = [f"{number:01900}" for number in range(3000)]


@pytest.fixture(scope="module")
def gateway(start_module_gateway):
    gateway = start_module_gateway("--lease-ms", 30_000, "--max-client-memory", BUDGET)
    for number, value in enumerate(VALUES):
        put(gateway.api, f"/values/{number}", value)
    return gateway


@pytest.fixture(autouse=True)
def everything_is_given_back(gateway):
    yield
    eventually(lambda: gateway.api.stats()["memory"]["held"] == 0, "the budget to be empty")


@pytest.fixture
def begin(gateway):
    """Sends a request, and reads nothing until told to."""
    with ExitStack() as stack:
        yield lambda *lines: stack.enter_context(Wire(gateway, head(*lines)))


def values_of(items):
    return [base64.b64decode(item["data"]) if item["encoding"] == "base64"
            else item["data"].encode() for item in items]


def make_wide(api, root):
    for start in range(0, len(NAMES), 500):
        multi(api, *({"op": "create", "path": f"{root}/{name}"} for name in NAMES[start:][:500]),
              expect=200)


def await_long_reply(api):
    eventually(lambda: api.stats()["memory"]["held"] > MIB, "the reply to be held")


def test_each_route_gives_every_value(api, root):
    listing = api.get("/v1/nodes/values?recursive", expect=200)
    assert values_of(listing["descendants"]) == VALUES
    assert listing.headers["ETag"] == f'"{listing["stat"]["mzxid"]}"'
    gets = [{"op": "get", "path": f"/values/{number}"} for number in range(len(VALUES))]
    *singles, subtree = multi(api, *gets, {"op": "get", "path": "/values", "recursive": True},
                              expect=200)["results"]
    assert values_of(singles) == values_of(subtree["descendants"]) == VALUES

    put(api, f"{root}/pair")
    for name in "ab":
        api.post(f"/v1/copy{root}/pair/{name}?from=/values", expect=200)
    zxid = api.post(f"/v1/copy{root}/copy?from={root}/pair", expect=200).zxid
    watched = api.get(f"/v1/watch{root}/copy?recursive&after={zxid - 1}", expect=200)["events"]
    assert values_of(watched) == [b""] + [b"", *VALUES] * 2
    history = api.get(f"/v1/history{root}/copy?recursive", expect=200)["events"]
    assert values_of(history) == values_of(watched)[::-1]


def test_a_stream_gets_past_a_transaction_that_is_larger_than_the_budget(api, root):
    for number in range(6):
        put(api, f"{root}/from/{number}", "x" * MIB)
    zxid = api.post(f"/v1/copy{root}/to?from={root}/from", expect=200).zxid
    with api.stream(f"/v1/watch{root}/to?recursive&after={zxid - 1}") as stream:
        assert stream.next_with_data().id == zxid


def test_a_locks_queue_gives_every_value(api, root):
    for value in VALUES[:3]:
        api.post(f"/v1/locks{root}?slots=3", value, session=api.open_session(), expect=200)
    queue = api.get(f"/v1/locks{root}?queue", expect=200)
    assert values_of([queue["holder"], *queue["holders"]]) == [VALUES[0], *VALUES[:3]]


def test_it_has_a_length_for_head_and_for_an_old_proxy(gateway, api):
    target = "/v1/nodes/values?recursive"
    body = api.get(target, expect=200).body
    assert int(api.head(target, expect=200).headers["Content-Length"]) == len(body) > BUDGET
    with Wire(gateway, f"GET {target} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode()) as wire:
        reply = wire.reply()
    assert (int(reply.headers["Content-Length"]), reply.body) == (len(body), body)


def test_it_shows_the_tree_as_it_was_when_it_began(api, root, begin):
    make_wide(api, root)
    wire = begin(f"GET /v1/nodes{root}?children&stats&sizes")
    await_long_reply(api)
    api.delete(f"/v1/nodes{root}?recursive", expect=200)
    reply = wire.reply()
    assert reply["children"] == NAMES
    assert len(reply["stats"]) == len(reply["sizes"]) == len(NAMES)


def test_a_client_that_reads_nothing_is_cut_short_for_another_user(api, begin):
    def is_whole(wire):
        try:
            reply = wire.reply()
            return len(reply.body) == int(reply.headers["Content-Length"])
        except ConnectionResetError:
            return False

    target = "/v1/nodes/values?recursive"
    dropped = api.stats()["memory"]["dropped"]
    wires = [begin(f"GET {target}") for _ in range(2)]
    assert [wire.input.peek().split()[1] for wire in wires] == [b"200"] * 2
    assert values_of(api.get(target, auth=("other", "secret"), expect=200)["descendants"]) == VALUES
    assert api.stats()["memory"]["dropped"] == dropped + 1
    assert sorted(is_whole(wire) for wire in wires) == [False, True]


@pytest.fixture
def large_watch(api, root):
    """Each call makes a transaction that takes most of the budget, and gives a target for it."""
    def make(name):
        zxid = api.post(f"/v1/copy{root}/{name}?from={root}/from", expect=200).zxid
        return f"/v1/watch{root}/{name}?recursive&after={zxid - 1}"

    for number in range(3):
        put(api, f"{root}/from/{number}", "\x01" * MIB)
    return make


def test_two_users_with_one_reply_each_do_not_cut_each_other_short(api, begin, large_watch):
    first, second = large_watch("a"), large_watch("b")
    wire = begin(f"GET {first}")
    await_long_reply(api)
    assert api.get(second, auth=("other", "secret")).code == "throttled"
    assert len(wire.reply()["events"]) == 4
    assert len(api.get(second, auth=("other", "secret"), expect=200)["events"]) == 4


def test_a_crowd_makes_way_for_another_users_watch(api, begin, large_watch):
    target = large_watch("a")
    for wire in [begin("GET /v1/nodes/values?recursive") for _ in range(2)]:
        assert wire.input.peek().split()[1] == b"200"
    assert len(api.get(target, auth=("other", "secret"), expect=200)["events"]) == 4
