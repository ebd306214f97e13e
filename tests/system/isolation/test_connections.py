"""Clients that never get as far as a request keep nobody out, and a flood waits its turn."""

import resource
from contextlib import ExitStack, suppress

import pytest

from api.checks import Wire, head
from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.raw import Closed

ADMIN = ("admin", "admin-password")
LOGIN = f.auth(":".join(ADMIN))


@pytest.fixture(scope="module")
def gateway(start_module_gateway):
    return start_module_gateway("--lease-ms", 30_000, "--max-connections", 20, auth=ADMIN,
                                env={"PGKEEPER_ADMIN_PASSWORD": ADMIN[1]})


def test_strangers_over_http_take_no_seat(gateway):
    with ExitStack() as stack:
        for _ in range(30):
            assert stack.enter_context(Wire(gateway)).ask(head("GET /v1/ping")).status == 401
        for _ in range(600):
            stack.enter_context(Wire(gateway, b"GET /healthz HTTP/1.1\r\nX-"))
        with gateway.client(auth=ADMIN) as user:
            assert user.stats()["connections"] <= 20 + 128


def test_strangers_on_zookeepers_port_make_way(gateway, connect):
    user = connect(gateway)
    user.do(LOGIN)
    strangers = [connect(gateway) for _ in range(40)]
    connect(gateway).do(LOGIN, f.get_data("/"))
    assert strangers[0].read_to_end() == b""
    user.do(f.get_data("/"))


@pytest.mark.release_only
def test_trickling_and_pinging_put_off_no_deadline(gateway, connect):
    stranger, user = connect(gateway), connect(gateway)
    user.do(LOGIN)
    authorized = head("GET /v1/ping", f"Authorization: {gateway.api.headers['Authorization']}")
    with (Wire(gateway) as probe, Wire(gateway) as idle, Wire(gateway) as later,
          Wire(gateway, b"GET /") as first):
        assert probe.ask(head("GET /healthz")).status == 200
        assert later.ask(authorized).status == idle.ask(authorized).status == 200
        later.socket.sendall(b"GET /v1/ping HTTP/1.1\r\nX-")
        alive = {lambda: first.socket.send(b"a"), lambda: later.socket.send(b"a"),
                 lambda: stranger.do(f.PING)}

        def goes_on(step):
            with suppress(Closed, ConnectionError):
                step()
                return True

        eventually(lambda: not [step for step in alive if goes_on(step)], "all three to be closed")
        assert idle.ask(authorized).status == probe.ask(head("GET /healthz")).status == 200
    user.do(f.get_data("/"))
    gateway.wait_for_log("it has not authenticated for")


def test_both_ports_accept_again_after_the_descriptors_ran_out(start_gateway, dial):
    gateway = start_gateway("--lease-ms", 30_000)
    gateway.api.get("/v1/ping", expect=200)
    limits = resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE)
    # Not below what the loop polls, which would fail poll() itself.
    resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
    with Wire(gateway, head("GET /healthz")) as waiting:
        client = dial(gateway)
        gateway.wait_for_log("cannot accept connections for now: Too many open files")
        resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE, limits)
        assert waiting.reply().status == 200
    assert client.greet().session_id


def test_a_bystander_is_answered_before_a_crowds_large_bodies_are_parsed(start_gateway):
    gateway = start_gateway("--lease-ms", 30_000)
    body = b'{"ops":[' + b'{"op":"check","path":"/"},' * 4000 + b"0]}"
    request = head("POST /v1/multi", f"Content-Length: {len(body)}") + body
    with ExitStack() as stack:
        crowd = [stack.enter_context(Wire(gateway, request[:-1])) for _ in range(100)]
        eventually(lambda: gateway.api.stats()["memory"]["held"] == 100 * (len(body) - 1))
        before = gateway.api.stats()["totals"]["errors"]
        bystander = stack.enter_context(Wire(gateway))
        bystander.ask(head("GET /v1/ping"))
        gateway.freeze()
        for wire in crowd:
            wire.socket.sendall(request[-1:])
        bystander.socket.sendall(head("GET /v1/stats") * 2)
        gateway.thaw()
        bystander.reply()
        assert bystander.reply()["totals"]["errors"] - before < 100
        assert [wire.reply().status for wire in crowd] == [400] * 100
