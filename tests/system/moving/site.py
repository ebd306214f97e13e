"""A site with one of everything, and its move to pgkeeper and back under running clients."""

import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Callable

from kazoo.client import KazooClient
from kazoo.protocol.states import KazooState

from moving.commands import OWNER, last_zxid, move, read_tree
from support.gateway import Gateway
from support.postgres import Database
from support.waiting import PATIENCE_S, eventually, in_background
from zookeeper import frames as f
from zookeeper.apache import ApacheZooKeeper
from zookeeper.frames import Change, Error, Mode
from zookeeper.raw import Event, RawClient

X509 = "org.apache.zookeeper.server.auth.X509AuthenticationProvider"
GUARDED: f.Acl = [(f.ALL, "auth", ""), (f.READ, "ip", "10.1.0.0/16"), (0, "world", "anyone"),
                  (f.WRITE, "sasl", "app/host.example@EXAMPLE.ORG"),
                  (f.READ, "x509", "CN=a:b,O=Müller\\, Inc.")]
TIMEOUT_S = 120


def populate(client: RawClient) -> None:
    client.do(
        f.auth(OWNER), f.create("/null", None), f.create("/empty"), f.create("/ü 中", b"\0\xff"),
        f.create("/large", bytes(range(256)) * 4000), f.set_data("/", "top"),
        f.create("/guarded", "x"), f.set_acl("/guarded", GUARDED), f.set_data("/guarded", None),
        f.create("/ids"), *[f.create("/ids/n-", mode=Mode.SEQUENTIAL)] * 70,
        *[f.delete(f"/ids/n-{n:010}") for n in range(70)],
        f.create2("/container", mode=Mode.CONTAINER), f.create("/container/child"),
        f.create_ttl("/ttl", 3_600_000), f.create("/mine", mode=Mode.EPHEMERAL),
        f.multi(f.create("/both"), f.set_data("/both", "2"), f.check("/both", 1)),
        f.multi(f.create("/neither"), f.delete("/absent"), f.set_data("/both", "3")))
    assert client.error(f.create("/empty")) == Error.NODE_EXISTS


class Contender:
    """A kazoo client, and each state that it has been in."""

    def __init__(self, stack: ExitStack, address: str) -> None:
        # ZooKeeper 3.8 may ignore a connection made while it starts, and kazoo then waits for its
        # timeout divided by the number of hosts.
        self.client = KazooClient([address] * 60, timeout=TIMEOUT_S,
                                  connection_retry={"max_tries": -1, "max_delay": 0.1})
        self.states: list[str] = []
        self.client.add_listener(self.states.append)
        stack.callback(self.client.close)
        stack.callback(self.client.stop)
        self.client.start(PATIENCE_S)
        self.session = self.client.client_id
        self.lock = self.client.Lock("/lock")

    def wait_reconnected(self, times: int) -> None:
        eventually(lambda: self.states.count(KazooState.CONNECTED) > times, "kazoo to reconnect")
        assert KazooState.LOST not in self.states and self.client.client_id == self.session


def resume(stack: ExitStack, earlier: RawClient, port: int) -> RawClient:
    client = stack.enter_context(closing(RawClient(port)))
    assert client.resume(earlier).session_id == earlier.grant.session_id
    return client


def move_there_and_back(folder: Path, classpath: str, database: Database,
                        start_gateway: Callable[..., Gateway]) -> None:
    logs = folder / "logs"
    with ExitStack() as servers, ExitStack() as stack:
        old = servers.enter_context(ApacheZooKeeper(
            folder / "old", {"dataLogDir": logs, "snapCount": 100, "authProvider.2": X509},
            classpath=classpath))
        port = old.zk_port
        raw = stack.enter_context(closing(RawClient(port)))
        raw.greet(timeout_ms=TIMEOUT_S * 1000)
        populate(raw)
        holder, first, second = (Contender(stack, old.zk_address) for _ in range(3))
        assert holder.lock.acquire()
        turns = []
        for count, waiter in enumerate([first, second], 2):
            turns.append(in_background(waiter.lock.acquire))
            eventually(lambda: len(holder.client.get_children("/lock")) == count, "it to queue")
        changed = threading.Event()
        holder.client.DataWatch("/empty", lambda data, _: changed.set() if data else None)
        raw.do(f.get_data("/null", watch=True), f.get_data("/both", watch=True))
        first.client.set("/both", b"missed")
        before = read_tree(port)
        old.stop()

        done = move("import", old.folder, database, "--zookeeper-logs", logs)
        assert done.stdout.startswith(f"Imported {len(before)} nodes and 4 sessions.")
        gateway = start_gateway("--zk-listen", old.zk_address, "--lease-ms", 10_000,
                                database=database)
        for contender in holder, first, second:
            contender.wait_reconnected(1)
        assert read_tree(port) == before
        assert not any(turn.done() for turn in turns)

        seen, raw = raw.last_zxid, resume(stack, raw, port)
        raw.do(f.set_watches(seen, ["/null", "/both"], [], []))
        assert raw.events() == [Event(Change.DATA, "/both")]
        assert first.client.set("/null", b"x").mzxid > last_zxid(done)
        assert raw.events() == [Event(Change.DATA, "/null")]
        first.client.set("/empty", b"x")
        assert changed.wait(PATIENCE_S)
        assert raw.do(f.create("/ids/n-", mode=Mode.SEQUENTIAL)) == "/ids/n-0000000070"
        assert gateway.api.get("/v1/nodes/container")["container"]
        assert gateway.api.get("/v1/nodes/ttl")["ttl_ms"] == 3_600_000
        holder.lock.release()
        assert turns[0].result(PATIENCE_S) and not turns[1].done()

        raw.do(f.create("/staff", acl=[(f.READ + f.ADMIN, "world", "anyone"),
                                       (f.WRITE, "user", "ann")]))
        before = read_tree(port)
        gateway.stop()
        done = move("export", folder / "new", database)
        assert "extendedTypesEnabled" in done.stderr and "cannot be resumed" not in done.stderr
        servers.enter_context(ApacheZooKeeper(
            folder / "new", port=port, classpath=classpath,
            jvm_flags=["-Dznode.container.checkIntervalMs=100"]))
        for contender in holder, first, second:
            contender.wait_reconnected(2)
        assert read_tree(port) == before
        raw = resume(stack, raw, port)
        assert raw.do(f.create("/ids/n-", mode=Mode.SEQUENTIAL)) == "/ids/n-0000000071"
        assert raw.error(f.set_data("/staff")) == Error.NO_AUTH
        assert raw.last_zxid > last_zxid(done) and not turns[1].done()
        first.lock.release()
        assert turns[1].result(PATIENCE_S)
        raw.do(f.delete("/container/child"))
        eventually(lambda: raw.error(f.exists("/container")) == Error.NO_NODE, "the reaper")
