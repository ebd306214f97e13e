"""Every route and operation as a crowd, at two sizes, under a memory cap and beside a bystander."""

import multiprocessing
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.connection import Connection as Pipe
from pathlib import Path
from typing import NamedTuple

from bench import MIB, Settings, progress, require
from bench.careless import USER, create_all
from bench.crowd import Connection, connect
from bench.isolation import stand_by
from bench.overload import peak_rss_mib
from bench.recipes import ADMIN, RECIPES, Member, Recipe, Step, without_a_recipe
from bench.report import Table, medians
from bench.servers import Pgkeeper, StockPostgres, new_folder
from coordination.calls import users_line
from zookeeper import frames
from zookeeper.raw import RawClient

ROWS = ["crowds-http", "crowds-zookeeper"]
MEMBERS = 1000
MEMORY_CAP_MIB = 3072  # Which allows 10,000 connections on a port.
SESSION_TIMEOUT_MS = 600_000
GROWTH_MAX = 13


class Cost(NamedTuple):
    cpu_ms: float
    worst_wait_ms: float
    worst_wait_cpu_ms: float
    failures: float
    rss_mib: float
    disk_mib: float


def cpu_ms(pid: int) -> float:
    """Of all threads. The process's own count has only ticks of 10 ms."""
    return sum(int(file.read_text().split()[0])
               for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


class HttpClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._awaited: list[bytes] = []
        self.session_id = self.token = ""
        self.heard = b""

    def ask_for_session(self) -> None:
        nobody = Member(0, "", 0, "", "", random.Random(0))
        self._connection.socket.sendall(
            nobody.http("POST", "/v1/sessions", {"timeout_ms": SESSION_TIMEOUT_MS}))

    def take_session(self) -> None:
        session = self._connection.read_reply()
        self.session_id, self.token = session["id"], session["token"]

    def send(self, request: bytes | frames.Request) -> None:
        assert isinstance(request, bytes)
        self._awaited.append(request)
        self._connection.socket.sendall(request)

    def refusals(self) -> list[int]:
        statuses = []
        while self._awaited:
            head = self._connection.read_past(b"\r\n\r\n")
            length = re.search(rb"(?i)content-length: (\d+)", head)
            if not self._awaited.pop(0).startswith(b"HEAD") and length:
                self.heard = self._connection.read_exactly(int(length[1]))
            statuses.append(int(head.split()[1]))
        return [status for status in statuses if status >= 400]


class ZkClient:
    session_id = token = ""
    heard = b""

    def __init__(self, stack: ExitStack, port: int) -> None:
        self._client = RawClient(port)
        stack.callback(self._client.close)

    def ask_for_session(self) -> None:
        self._client.socket.sendall(frames.handshake(timeout_ms=SESSION_TIMEOUT_MS))
        self._client.send(frames.auth(":".join(ADMIN)))

    def take_session(self) -> None:
        self._client.read_grant()
        require(not self.refusals(), "a member could not log in")

    def send(self, request: bytes | frames.Request) -> None:
        assert isinstance(request, frames.Request)
        self._client.send(request)

    def refusals(self) -> list[int]:
        return [reply.error for reply in self._client.replies() if reply.error]


Client = HttpClient | ZkClient


def gather(stack: ExitStack, pgkeeper: Pgkeeper, count: int, zookeeper: bool) -> list[Client]:
    clients: list[Client] = []
    for _ in range(count):
        clients.append(ZkClient(stack, pgkeeper.zk_port) if zookeeper
                       else HttpClient(connect(stack, pgkeeper.port, 1)[0]))
        clients[-1].ask_for_session()
    for client in clients:
        client.take_session()
    return clients


def rush(crowd: Sequence[tuple[Client, Member]], steps: Sequence[Step]) -> None:
    for client, member in crowd:
        for step in steps:
            client.send(step(member))


def hear(crowd: Sequence[tuple[Client, Member]], name: str, allowed: Sequence[int] = ()) -> None:
    refusals = {refusal for client, _ in crowd for refusal in client.refusals()}
    require(refusals <= set(allowed), f"{name} was refused with {refusals}")


class Stage:
    """A gateway, its bystander, and a crowd that has sessions."""

    def __init__(self, stack: ExitStack, settings: Settings, size: int, zookeeper: bool) -> None:
        self._size, self._zookeeper, self._seed = size, zookeeper, settings.seed
        self._postgres = StockPostgres(stack)
        folder = new_folder(stack)
        (folder / "users").write_text(users_line(USER) + users_line(ADMIN, "--admin"))
        (folder / "sasl").write_text(":".join(ADMIN))
        self._pgkeeper = Pgkeeper(stack, settings, self._postgres,
                                  "--users-file", f"{folder}/users",
                                  "--sasl-passwords", f"{folder}/sasl", auth=ADMIN,
                                  memory_mib=MEMORY_CAP_MIB)
        # The bystander begins before the crowd connects, or it would keep their sockets open.
        self._pipe, theirs = multiprocessing.Pipe()
        bystander = multiprocessing.Process(target=self._stand_by, args=(theirs,), daemon=True)
        bystander.start()
        stack.callback(bystander.kill)
        self._connections = stack.enter_context(ExitStack())
        self._clients: list[Client] = []

    def _stand_by(self, pipe: Pipe) -> None:
        while True:
            stand_by(self._pgkeeper, pipe, needs_login=True)

    def log_end(self) -> str:
        return self._pgkeeper.log[-3000:]

    def _disk_mib(self) -> float:
        return self._postgres.value("SELECT pg_database_size(current_database())") / MIB

    def _cast(self, name: str, top: str) -> list[tuple[Client, Member]]:
        self._clients = self._clients or gather(self._connections, self._pgkeeper, self._size + 1,
                                                self._zookeeper)
        create_all(self._pgkeeper, [f"{top}/{number:07}" for number in range(len(self._clients))])
        zxid, chance = self._pgkeeper.api.stats()["zxid"], random.Random(f"{self._seed} {name}")
        crowd = [(client, Member(number, top, zxid, client.session_id, client.token, chance))
                 for number, client in enumerate(self._clients)]
        chance.shuffle(crowd)
        return crowd

    def play(self, name: str, recipe: Recipe) -> Cost:
        api, pid, top = self._pgkeeper.api, self._pgkeeper.pid, f"/c{list(RECIPES).index(name)}"
        extra, *crowd = self._cast(name, top)
        for step in filter(None, (recipe.first, recipe.before)):
            rush(crowd, [step])
            hear(crowd, name)
        crowd = [(client, replace(member, heard=client.heard)) for client, member in crowd]
        api.post("/v1/snapshots", expect=200)
        epoch, disk_before = self._postgres.epoch(), self._disk_mib()
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
        self._pipe.send("begin")
        self._pipe.recv()
        cpu_before = cpu_ms(pid)
        rush(crowd[:recipe.callers], recipe.steps)
        rush([extra], [recipe.meanwhile] if recipe.meanwhile else [])
        hear([extra, *crowd], name, recipe.refusals)
        cpu = cpu_ms(pid) - cpu_before
        self._pipe.send("stop")
        worst_ms, worst_cpu_ms, failures = self._pipe.recv()
        require(self._postgres.epoch() == epoch, f"the leader lost its lease during {name}")
        cost = Cost(cpu, worst_ms, worst_cpu_ms, failures, peak_rss_mib(pid),
                    self._disk_mib() - disk_before)
        for path in (top, f"/zookeeper/quota{top}"):
            api.delete(f"/v1/nodes{path}?recursive")
        if recipe.ends_sessions:
            self._connections.close()
            self._clients = []
        return cost


def play_all(settings: Settings, names: Sequence[str], size: int, zookeeper: bool) -> list[Cost]:
    costs = []
    with ExitStack() as stack:
        stage = Stage(stack, settings, size, zookeeper)
        for name in names:
            try:
                costs.append(stage.play(name, RECIPES[name]))
            except Exception:
                progress(f"{name} failed. The gateway's log ends:\n{stage.log_end()}")
                raise
            progress(f"{size:,} × {name}: {costs[-1].cpu_ms:.0f} ms of CPU, "
                     f"worst wait {costs[-1].worst_wait_ms:.0f} ms")
    return costs


def typical(costs: Sequence[Cost]) -> Cost:
    """The medians of a recipe's runs, but with the failures of all."""
    return Cost(*medians(costs))._replace(failures=sum(cost.failures for cost in costs))


def measure(settings: Settings, rows: Sequence[str]) -> Iterator[Table]:
    unknown = sorted(without_a_recipe())
    require(not unknown, f"tests/bench/recipes.py has no crowd for {', '.join(unknown)}")
    size = settings.sized(MEMBERS)
    for row in rows:
        zookeeper = row == "crowds-zookeeper"
        names = [name for name in RECIPES
                 if name.startswith("ZK_") == zookeeper and re.search(settings.only, name)]
        random.Random(settings.seed).shuffle(names)
        table = Table(f"Crowds of {size:,} and {10 * size:,} with seed {settings.seed}, "
                      f"under a cap of {MEMORY_CAP_MIB:,} MiB: medians of {settings.runs} runs",
                      ["Request", "CPU ms", "At ten times", "Growth", "Bystander's worst wait, ms",
                       "In the gateway's CPU ms", "Its failures", "Peak RSS, MiB",
                       "Disk growth, MiB"])
        runs = [[play_all(settings, names, size * times, zookeeper) for times in (1, 10)]
                for _ in range(settings.runs)]
        small, large = (map(typical, zip(*costs)) for costs in zip(*runs))
        for name, few, many in sorted(zip(names, small, large)):
            growth = many.cpu_ms / few.cpu_ms
            table.add(f"`{name}`", few.cpu_ms, many.cpu_ms,
                      f"**{growth:.1f}×**" if growth > GROWTH_MAX else f"{growth:.1f}×",
                      max(few.worst_wait_ms, many.worst_wait_ms),
                      max(few.worst_wait_cpu_ms, many.worst_wait_cpu_ms),
                      few.failures + many.failures, many.rss_mib, many.disk_mib)
        yield table
