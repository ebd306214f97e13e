"""Clients that send nonsense, flood or stop reading harm nobody else."""

import random
import re
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from coordination.calls import await_stat
from support.waiting import eventually, in_background
from zookeeper import frames as f
from zookeeper.frames import Mode
from zookeeper.raw import Closed

MIB = 1 << 20
BLOCK_COMMITS = "LOCK TABLE log"


def peak_memory(gateway):
    status = Path(f"/proc/{gateway.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def wait_for_complaint(gateway, client, cause):
    gateway.wait_for_log(rf"connection from [\d.]+:{client.socket.getsockname()[1]}: .*{cause}")


def flood(client, frame):
    """Sends until the server stops reading. Returns how many bytes it took."""
    block, sent = frame * (MIB // len(frame) + 1), 0
    client.socket.settimeout(0.5)
    with suppress(TimeoutError):
        while sent < 512 * MIB:
            sent += client.socket.send(block[sent % len(block):])
    return sent


@pytest.mark.parametrize("sent, cause", [
    (f.pack(f.FRAME_BYTES_MAX + 1), "1048576 bytes is too large: the limit is 1048575"),
    (f.pack(-2), "its length is -2"),
    (f.pack(0), "0 bytes with opcode 0 is malformed"),
    (f.Request(4, f.pack(100) + b"/a").frame(), "opcode 4 is malformed"),
    (f.Request(5, f.pack("/a", -7, -1)).frame(), "opcode 5 is malformed"),
    (f.Request(1, f.pack("/a", b"", 2**31 - 1)).frame(), "opcode 1 is malformed"),
    (f.Request(14, f.multi(f.delete("/a")).body[:-9]).frame(), "opcode 14 is malformed"),
    (f.Request(101, bytes(8) + f.pack(2**31 - 1)).frame(), "opcode 101 is malformed"),
    (f.get_data("/a").frame()[:-3], "cut short after 16 bytes"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_frame_closes_only_its_connection(gateway, connect, dial, zk, base, sent, cause):
    client = connect(gateway)
    client.socket.sendall(client.encode(f.create(f"{base}/e", mode=Mode.EPHEMERAL)) + sent)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.replies()[0].value == f"{base}/e"
    assert client.read_to_end() == b""
    wait_for_complaint(gateway, client, cause)
    assert zk.do(f.get_children(base)) == ["e"]
    assert dial(gateway).resume(client) == client.grant


@pytest.mark.parametrize("sent, cause", [
    (b"GET / HTTP/1.1\r\n\r\n", "looks like HTTP"),
    (b"\x16\x03\x01\x02\x00\x01", "began TLS"),
    (f.pack(bytes(10)), "handshake of 10 bytes is malformed"),
    (f.pack(100_000), "too large"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_beginning_is_named(gateway, dial, sent, cause):
    client = dial(gateway)
    client.socket.sendall(sent)
    assert client.read_to_end() == b""
    wait_for_complaint(gateway, client, cause)


def test_the_largest_frame_is_taken(zk, base):
    room = f.FRAME_BYTES_MAX + 4 - len(f.set_data(base).frame())
    assert zk.do(f.set_data(base, bytes(room))).data_length == room


def test_damaged_frames_never_disturb_the_server(gateway, connect, zk, base):
    chance = random.Random(1)
    path = f"{base}/a"
    samples = [f.create(path, "x", acl=[(1, "ip", "::1")]), f.create_ttl(path, 9), f.get_acl(path),
               f.multi(f.create(path), f.check(path), f.delete(path)), f.add_watch(path),
               f.multi_read(f.get_data(path), f.get_children(path)), f.get_ephemerals(path),
               f.set_watches(0, [path], [path], [path], [path], [path]), f.auth("a:b"),
               f.remove_watches(path, 3), f.count_descendants(path), f.exists(path, True)]
    client, answered = connect(gateway), 0
    for _ in range(1500):
        sample = chance.choice(samples)
        body = bytearray(sample.body)
        body[chance.randrange(len(body))] = chance.choice([0, 1, 0x2F, 0x7F, 0xFF])
        try:
            client.ask(sample._replace(body=bytes(body), parse=lambda r: r.numbers(f"{r.left}x")))
            answered += 1
        except (Closed, ConnectionError):
            client = connect(gateway)
        except UnicodeDecodeError:
            client = connect(gateway)  # An event repeats the damaged path.
    assert answered > 500
    zk.do(f.set_data(base))


def test_clients_that_leave_mid_request_are_forgotten(gateway, api, connect, zk, base):
    for _ in range(30):
        client = connect(gateway)
        client.send(f.add_watch(base), *[f.set_data(base), f.get_children(base)] * 50)
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1] + [0] * 7))
        client.close()
    eventually(lambda: api.stats()["watches"] == api.stats()["outstanding"] == 0, "all to go")
    zk.do(f.set_data(base))


@pytest.mark.release_only
def test_floods_are_slowed_in_bounded_memory(start_gateway, connect):
    gateway = start_gateway("--lease-ms", 10_000)
    zk = connect(gateway)
    zk.do(f.create("/big", bytes(1_000_000)), f.create("/wide"),
          *[f.create(f"/wide/{n:0500}") for n in range(1000)])
    before = peak_memory(gateway)
    clients = [connect(gateway) for _ in range(4)]
    with gateway.database.holding(BLOCK_COMMITS):
        # Reads behind a write are all answered at once, when it commits.
        clients[0].send(f.set_data("/"))
        clients[1].send(f.set_data("/"))
        requests = [f.get_data("/big"), f.get_children("/wide"), f.set_data("/big", bytes(999_999)),
                    f.get_data("/big")]
        floods = [in_background(flood, client, request.frame())
                  for client, request in zip(clients, requests)]
        assert max(sent.result() for sent in floods) < 64 * MIB
        zk.do(f.get_data("/wide"))
    zk.do(f.set_data("/"))
    assert peak_memory(gateway) - before < 150 * MIB
    for client in clients:
        client.close()


@pytest.mark.concurrent
def test_a_full_pipeline_slows_writers_and_refuses_none(start_gateway, connect):
    gateway = start_gateway("--lease-ms", 10_000, "--max-pending-writes", 10)
    writers = [connect(gateway, timeout_ms=1000) for _ in range(5)]
    reader = connect(gateway)
    with gateway.database.holding(BLOCK_COMMITS):
        for writer in writers:
            writer.send(*[f.set_data("/")] * 200)
        eventually(lambda: gateway.api.stats()["outstanding"] == 10, "the pipeline to fill")
        time.sleep(2)  # Twice the writers' timeout, in which nothing of theirs is read.
        assert reader.do(f.exists("/")).version == 0
        assert gateway.api.stats()["outstanding"] == 10
    versions = [reply.value.version for writer in writers for reply in writer.replies()]
    assert sorted(versions) == list(range(1, 1001))


def test_a_slow_reader_keeps_its_session_but_the_deaf_and_the_mute_are_closed(
        gateway, connect, dial, zk, base):
    zk.do(f.set_data(base, bytes(1_000_000)))
    mute, slow, deaf = dial(gateway), connect(gateway, 1000), connect(gateway, 1000)
    for client, name in ((slow, "slow"), (deaf, "deaf")):
        client.send(f.create(f"{base}/{name}", mode=Mode.EPHEMERAL), *[f.get_data(base)] * 3000)
        assert client.read().error == 0
        client.send(f.PING)
    time.sleep(2)
    assert zk.do(f.get_children(base)) == ["deaf", "slow"]

    def only_slow_is_left():
        assert not any(slow.read().error for _ in range(2))
        return zk.do(f.get_children(base)) == ["slow"]

    eventually(only_slow_is_left, "the deaf client's session to end")
    wait_for_complaint(gateway, deaf, "read none of its replies")
    assert mute.read_to_end() == b""
    wait_for_complaint(gateway, mute, "no whole handshake")


def test_connections_past_the_limit_are_refused(start_gateway, connect, dial):
    gateway = start_gateway("--max-connections", 20)
    clients = [connect(gateway) for _ in range(20)]
    assert dial(gateway).read_to_end() == b""
    gateway.wait_for_log("--max-connections is reached")
    clients[0].do(f.CLOSE)
    assert clients[0].read_to_end() == b""
    connect(gateway).do(f.PING)


def test_the_ports_share_the_open_files(start_gateway, connect, dial):
    """292 files leave 100 for connections, and one port may take 75."""
    gateway = start_gateway(wrapper=["prlimit", "--nofile=292"])
    await_stat(gateway.api, "connections", 1)
    clients = [connect(gateway) for _ in range(75)]
    assert dial(gateway).read_to_end() == b""
    clients.pop().do(f.CLOSE)
    await_stat(gateway.api, "connections", 75)
    with ExitStack() as stack:
        for _ in range(25):
            stack.enter_context(gateway.client()).get("/v1/ping", expect=200)
        refused = stack.enter_context(gateway.client()).get("/v1/nodes/", expect=429)
        assert "open files allow 100" in refused["detail"]
        assert dial(gateway).read_to_end() == b""
        gateway.api.post("/v1/snapshots", expect=200)
    await_stat(gateway.api, "connections", 75)
    connect(gateway).do(f.PING)
