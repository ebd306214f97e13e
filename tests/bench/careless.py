"""What a careless client can do within every documented limit."""

import json
import resource
import selectors
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from bench import MIB
from bench.crowd import open_streams
from bench.servers import Pgkeeper
from support.ports import HOST
from zookeeper import frames
from zookeeper.raw import RawClient

MULTI_OPS = 10_000
QUIET_S = 0.5
FEW_CONNECTIONS = ("--max-connections", 1000)
USER = ("user", "password")

# Takes the most seconds that it may last, and says what its clients got.
Misbehaviour = Callable[[float], str]


@dataclass(frozen=True)
class Case:
    title: str  # With a place for the count.
    count: int
    prepare: Callable[[ExitStack, Pgkeeper, int], Misbehaviour]
    flags: Sequence[str | int] = ()
    reconnects: bool = False  # The bystander also needs new connections.
    needs_login: bool = False  # Only USER is let in.


def dial(stack: ExitStack, port: int) -> socket.socket:
    return stack.enter_context(socket.create_connection((HOST, port), 30))


def zk_session(stack: ExitStack, pgkeeper: Pgkeeper) -> RawClient:
    client = RawClient(pgkeeper.zk_port)
    stack.callback(client.close)
    client.greet(timeout_ms=120_000)
    return client


def http(method: str, target: str, body: Any = None, accept: str = "*/*") -> bytes:
    text = json.dumps(body) if body else ""
    return (f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nAccept: {accept}\r\n"
            f"Content-Length: {len(text)}\r\n\r\n{text}").encode()


def create_all(pgkeeper: Pgkeeper, paths: Sequence[str], **fields: Any) -> None:
    for start in range(0, len(paths), MULTI_OPS):
        ops = [{"op": "create", "path": path, "parents": True, **fields}
               for path in paths[start:start + MULTI_OPS]]
        pgkeeper.api.post("/v1/multi", json={"ops": ops}, expect=200)


def numbered(parent: str, count: int) -> list[str]:
    return [f"{parent}/node-{number:07}" for number in range(count)]


def colliding(count: int) -> list[str]:
    """All have one hash under the multiplier 33."""
    return ["/" + f"{number:018b}".replace("0", "Aa").replace("1", "B@") for number in range(count)]


def exchange(messages: Iterable[tuple[socket.socket, bytes]], seconds: float) -> str:
    """Sends each its bytes, and reads until all have answered and fallen quiet."""
    unsent = {peer: memoryview(message) for peer, message in messages}
    unanswered = set(unsent)
    statuses: Counter[str] = Counter()
    received, scratch = 0, bytearray(MIB)
    deadline = time.monotonic() + seconds
    with selectors.DefaultSelector() as selector:
        for peer in unsent:
            peer.setblocking(False)
            selector.register(peer, selectors.EVENT_READ | selectors.EVENT_WRITE, peer)
        while time.monotonic() < deadline and ((ready := selector.select(QUIET_S)) or unanswered):
            for key, events in ready:
                peer, size = key.data, 0
                with suppress(ConnectionError):
                    if not events & selectors.EVENT_READ:
                        unsent[peer] = unsent[peer][peer.send(unsent[peer]):]
                        if not unsent[peer]:
                            selector.modify(peer, selectors.EVENT_READ, peer)
                        continue
                    size = peer.recv_into(scratch)
                if not size:
                    statuses["closed"] += 1
                    selector.unregister(peer)
                elif peer in unanswered and scratch.startswith(b"HTTP/"):
                    statuses[scratch[9:12].decode()] += 1
                unanswered.discard(peer)
                received += size
    statuses["no answer in time"] = len(unanswered)
    counts = (f"{count:,} × {status}" for status, count in (+statuses).most_common())
    return ", ".join([f"{received / MIB:,.1f} MiB", *counts])


def all_at_once(stack: ExitStack, pgkeeper: Pgkeeper, requests: Iterable[bytes]) -> Misbehaviour:
    messages = [(dial(stack, pgkeeper.port), request) for request in requests]
    return lambda seconds: exchange(messages, seconds)


def pipelined(client: RawClient, requests: Iterable[frames.Request]) -> Misbehaviour:
    message = client.encode(*requests)
    return lambda seconds: exchange([(client.socket, message)], seconds)


def never_read(stack: ExitStack, port: int, count: int, message: bytes,
               meanwhile: Callable[[], object] = lambda: time.sleep(0.05)) -> Misbehaviour:
    def misbehave(seconds: float) -> str:
        for _ in range(count):
            with suppress(ConnectionError):
                dial(stack, port).sendall(message)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            meanwhile()
        return "(unread)"
    return misbehave


def pairs(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    ops = [op for number in range(MULTI_OPS // 2) for op in (
        {"op": "create", "path": f"/pairs/{number}", "parents": True},
        {"op": "delete", "path": "/pairs", "recursive": True})]
    return all_at_once(stack, pgkeeper, [http("POST", "/v1/multi", {"ops": ops})] * count)


def colliding_watches(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    paths, most = colliding(count), 24_000
    return pipelined(zk_session(stack, pgkeeper), (
        frames.set_watches(0, [], paths[start:start + most], [])
        for start in range(0, count, most)))


def session_with_nodes(stack: ExitStack, pgkeeper: Pgkeeper, paths: Sequence[str]) -> RawClient:
    client = zk_session(stack, pgkeeper)
    for start in range(0, len(paths), 1000):
        client.do(*(frames.create(path, mode=frames.Mode.EPHEMERAL)
                    for path in paths[start:start + 1000]))
    return client


def colliding_close(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    return pipelined(session_with_nodes(stack, pgkeeper, colliding(count)), [frames.CLOSE])


def deep_puts(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    path = "/d" * 500
    create_all(pgkeeper, [path])
    zk_session(stack, pgkeeper).do(frames.add_watch("/elsewhere", recursive=True))
    dial(stack, pgkeeper.port).sendall(http("GET", "/v1/watch/elsewhere?recursive"))
    ops = [{"op": "put", "path": f"{path}/{number}"} for number in range(3500)]
    return all_at_once(stack, pgkeeper, [http("POST", "/v1/multi", {"ops": ops})] * count)


def watched_delete(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    create_all(pgkeeper, numbered("/big", 50_000))
    messages = [(dial(stack, pgkeeper.port), http("DELETE", "/v1/nodes/big?recursive"))]
    watchers = [RawClient(pgkeeper.zk_port) for _ in range(count)]
    for watcher in watchers:
        stack.callback(watcher.close)
        watcher.socket.sendall(frames.handshake(timeout_ms=120_000))
    for watcher in watchers:
        watcher.read_grant()
        watcher.send(frames.add_watch("/big", recursive=True))
    for watcher in watchers:
        watcher.replies()
        messages.append((watcher.socket, b""))
    return lambda seconds: exchange(messages, seconds)


def listings(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    create_all(pgkeeper, numbered("/big", 100_000))
    return all_at_once(stack, pgkeeper,
                       [http("GET", "/v1/nodes/big?recursive&limit=100000")] * count)


def ephemerals(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    client = session_with_nodes(stack, pgkeeper, numbered("", 10_000))
    return pipelined(client, [frames.get_ephemerals("/")] * count)


def stream(query: str) -> bytes:
    return http("GET", f"/v1/watch/?recursive{query}", accept="text/event-stream")


def unread_history(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    for _ in range(40):
        pgkeeper.api.put("/v1/nodes/value", "x" * MIB)
    return never_read(stack, pgkeeper.port, count, stream("&after=0"))


def unread_streams(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    return never_read(stack, pgkeeper.port, count, stream(""),
                      lambda: pgkeeper.api.put("/v1/nodes/value", "x" * (MIB // 2)))


def read_streams(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    streams = [(each.socket, b"") for each in open_streams(stack, pgkeeper.port, ["/a"] * count)]
    write = dial(stack, pgkeeper.port), http("PUT", "/v1/nodes/a", "x" * (MIB // 2))
    return lambda seconds: exchange([*streams, write], seconds)


def large_multis(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    ops = [{"op": "put", "path": "/a", "data": "x" * 200}] * MULTI_OPS
    return all_at_once(stack, pgkeeper, [http("POST", "/v1/multi", {"ops": ops})] * count)


def unread_children(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    create_all(pgkeeper, numbered("/big", 500_000))
    return never_read(stack, pgkeeper.zk_port, count,
                      frames.handshake() + frames.get_children("/big").frame())


def linger(stack: ExitStack, port: int, count: int, first: bytes, again: bytes) -> Misbehaviour:
    """Each connection sends `first`, and then `again` twice a second."""
    def misbehave(seconds: float) -> str:
        peers: list[socket.socket] = []
        for _ in range(count):
            with suppress(ConnectionError):
                peer = dial(stack, port)
                peer.sendall(first)
                peers.append(peer)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(QUIET_S)
            peers = [peer for peer in peers if takes(peer, again)]
        return f"{count - len(peers):,} × closed"
    return misbehave


def takes(peer: socket.socket, message: bytes) -> bool:
    try:
        peer.sendall(message)
    except ConnectionError:
        return False
    return True


def strangers(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    return linger(stack, pgkeeper.zk_port, count, frames.handshake(), frames.PING.frame(-2))


def resumed_strangers(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    owner = zk_session(stack, pgkeeper)
    owner.do(frames.auth(":".join(USER)))
    timeout_ms, session_id, password, _ = owner.grant
    return linger(stack, pgkeeper.zk_port, count,
                  frames.handshake(timeout_ms, session_id, password), frames.PING.frame(-2))


def trickled_headers(stack: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    return linger(stack, pgkeeper.port, count, b"GET /v1/nodes HTTP/1.1\r\nX-Slow: ", b"x")


def out_of_files(_: ExitStack, pgkeeper: Pgkeeper, count: int) -> Misbehaviour:
    def misbehave(_: float) -> str:
        limits = resource.prlimit(pgkeeper.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pgkeeper.pid, resource.RLIMIT_NOFILE, (64, limits[1]))
        with ExitStack() as flood:
            for _ in range(count):
                dial(flood, pgkeeper.port)
            time.sleep(QUIET_S)
            resource.prlimit(pgkeeper.pid, resource.RLIMIT_NOFILE, limits)
        return f"then a new one got {pgkeeper.client(validate=False).get('/healthz').status}"
    return misbehave


CASES = {
    "pairs": Case("{} × a multi of 5,000 creates and recursive deletes", 1, pairs),
    "colliding-watches": Case("setWatches with {} colliding names", 24_000, colliding_watches),
    "colliding-close": Case("Closing a session with {} colliding names", 10_000, colliding_close),
    "deep-puts": Case("{} × a multi of 3,500 puts at depth 500", 1, deep_puts),
    "watched-delete": Case("Deleting 50,000 nodes under {} recursive watchers", 300,
                           watched_delete),
    "listings": Case("{} listings of 100,000 nodes", 50, listings),
    "ephemerals": Case("{} pipelined getEphemerals of 10,000", 300, ephemerals),
    "large-multis": Case("{} × a multi of 10,000 puts", 50, large_multis),
    "read-streams": Case("A value of 512 KiB to {} streams that read", 1000, read_streams),
    "unread-history": Case("{} streams from zxid 0", 100, unread_history),
    "unread-streams": Case("{} live streams", 1000, unread_streams),
    "unread-children": Case("{} connections asking for 500,000 children", 100, unread_children),
    "strangers": Case("{} connections that ping and never log in, for 1,000 slots", 1200,
                      strangers, FEW_CONNECTIONS, reconnects=True, needs_login=True),
    "resumed-strangers": Case("{} that resume a session and never log in", 100, resumed_strangers,
                              FEW_CONNECTIONS, reconnects=True, needs_login=True),
    "trickled-headers": Case("{} that trickle their headers, for 1,000 slots", 1200,
                             trickled_headers, FEW_CONNECTIONS, reconnects=True),
    "out-of-files": Case("{} connections with no descriptor left", 100, out_of_files),
}
