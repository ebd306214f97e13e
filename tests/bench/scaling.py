"""Each kind of work at a usual size and at ten times that, with what bystanders felt of it."""

import json
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import psutil

from bench import MIB, Settings, progress, require
from bench.crowd import as_answered, connect, open_sessions, open_streams
from bench.loads import bystanders, fill, random_value, zkload
from bench.report import Table
from bench.servers import Pgkeeper, StockPostgres, rss_mib, settle, wait_until
from bench.watchers import broadcast_ms


@dataclass
class Step:
    work: str
    seconds: float = 0
    cpu_seconds: float = 0
    rss_mib: float = 0
    bystanders_ms: list[float] = field(default_factory=list)


@dataclass
class Trial:
    """A new gateway, for one kind of work at one size."""

    stack: ExitStack
    pgkeeper: Pgkeeper
    size: int
    steps: list[Step] = field(default_factory=list)
    _began: tuple[float, float] = (0, 0)

    def _clocks(self) -> tuple[float, float]:
        running = self.pgkeeper.running
        cpu_seconds = sum(psutil.Process(self.pgkeeper.pid).cpu_times()[:2]) if running else 0
        return time.monotonic(), cpu_seconds

    def reset_clocks(self) -> None:
        self._began = self._clocks()

    @contextmanager
    def timed(self, work: str) -> Iterator[None]:
        """Bystanders take part if the gateway is running."""
        step = Step(work)
        with ExitStack() as stack:
            if self.pgkeeper.running:
                step.bystanders_ms = stack.enter_context(bystanders(self.pgkeeper.zk_port))
            self.reset_clocks()
            yield
            step.seconds, step.cpu_seconds = map(operator.sub, self._clocks(), self._began)
        step.rss_mib = rss_mib(self.pgkeeper.pid)
        self.steps.append(step)


def tree(trial: Trial) -> None:
    pgkeeper = trial.pgkeeper
    with trial.timed("nodes created"):
        fill(pgkeeper.zk_port, trial.size, root="/tree")
    with trial.timed("nodes: the snapshot catches up"):
        pgkeeper.client(timeout=600).post("/v1/snapshots", expect=200)
    pgkeeper.stop()
    with trial.timed("nodes loaded at a start"):
        pgkeeper.start()


def children(trial: Trial) -> None:
    pgkeeper, size = trial.pgkeeper, trial.size
    with trial.timed("children of one parent created"):
        fill(pgkeeper.zk_port, size, root="/wide", per_parent=size)
    with trial.timed("children paged"):
        listing = "/v1/nodes/wide/d000000?children"
        page = pgkeeper.api.get(listing, expect=200).json
        seen = len(page["children"])
        while "next" in page:
            page = pgkeeper.api.get(f"{listing}&after={page['next']}", expect=200).json
            seen += len(page["children"])
        require(seen == size, f"the pages held {seen} of {size} children")
    with trial.timed("children deleted"):
        zkload(pgkeeper.zk_port, "delete", root="/wide", nodes=size, per_parent=size,
               connections=16, depth=64)


def multi(trial: Trial) -> None:
    body = json.dumps({"ops": [{"op": "put", "path": f"/op-{number}", "data": random_value()}
                               for number in range(trial.size)]})
    with trial.timed("ops in a multi, 20 times"):
        for _ in range(20):
            trial.pgkeeper.api.post("/v1/multi", body, expect=200)


def values(trial: Trial) -> None:
    api, value = trial.pgkeeper.api, random_value(trial.size)
    with trial.timed("bytes in a value, written 100 times"):
        for number in range(100):
            api.put(f"/v1/nodes/value-{number}", value, expect=201)
    with trial.timed("bytes in a value, read 100 times"):
        for number in range(100):
            api.get(f"/v1/nodes/value-{number}", expect=200)


def connections(trial: Trial) -> None:
    with trial.timed("connections opened, each reading 10 times"):
        crowd = connect(trial.stack, trial.pgkeeper.port, trial.size)
        for _ in range(10):
            for connection in crowd:
                connection.send("GET", "/v1/nodes/load")
            for connection in crowd:
                connection.read_reply()


def watchers(trial: Trial) -> None:
    trial.pgkeeper.api.put("/v1/nodes/news", expect=201)
    with trial.timed("streams opened on one node"):
        streams = open_streams(trial.stack, trial.pgkeeper.port, ["/news"] * trial.size)
    with trial.timed("streams told of 10 changes"):
        for _ in range(10):
            broadcast_ms(trial.pgkeeper, "/news", streams)


def locks(trial: Trial) -> None:
    api, lock = trial.pgkeeper.api, "/v1/locks/contended"
    crowd = connect(trial.stack, trial.pgkeeper.port, trial.size)
    sessions = open_sessions(crowd, 600_000)
    with trial.timed("waiters join one lock"):
        for connection, session in zip(crowd, sessions):
            connection.send("POST", f"{lock}?wait_ms=600000", X_Session=session)
        wait_until(lambda: api.get(lock).json.get("waiting") == trial.size - 1, "the queue to form")
    with trial.timed("waiters take the lock in turn"):
        for place in as_answered(crowd):
            crowd[place].read_reply()
            crowd[place].send("DELETE", lock, X_Session=sessions[place])
            crowd[place].read_reply()


def sessions(trial: Trial) -> None:
    pgkeeper, timeout_s = trial.pgkeeper, 10
    pgkeeper.api.put("/v1/nodes/members", expect=201)
    with ExitStack() as stack:
        crowd = connect(stack, pgkeeper.port, trial.size)
        for connection, session in zip(crowd, open_sessions(crowd, timeout_s * 1000)):
            connection.send("POST", "/v1/nodes/members/?ephemeral&sequential", X_Session=session)
        for connection in crowd:
            connection.read_reply()

    def members() -> int:
        return int(pgkeeper.api.get("/v1/nodes/members", expect=200)["stat"]["num_children"])

    def all_gone() -> bool:
        if (left := members()) == trial.size:
            trial.reset_clocks()
        return left == 0

    # A start gives every session a full timeout, and so they all expire at one moment.
    pgkeeper.restart()
    time.sleep(timeout_s - 2)
    require(members() == trial.size, "sessions expired early")
    with trial.timed("sessions expire together"):
        wait_until(all_gone, "the sessions to expire")


# The work and its larger size.
ROWS: dict[str, tuple[Callable[[Trial], None], int]] = {
    "scale-tree": (tree, 5_000_000),
    "scale-children": (children, 1_000_000),
    "scale-multi": (multi, 10_000),
    "scale-values": (values, MIB),
    "scale-connections": (connections, 10_000),
    "scale-watchers": (watchers, 10_000),
    "scale-locks": (locks, 10_000),
    "scale-sessions": (sessions, 10_000),
}


def run(settings: Settings, work: Callable[[Trial], None], size: int) -> list[Step]:
    progress(f"{work.__name__}: {size:,}")
    with ExitStack() as stack:
        trial = Trial(stack, Pgkeeper(stack, settings, StockPostgres(stack)), size)
        fill(trial.pgkeeper.zk_port, 1)
        settle()
        work(trial)
    return trial.steps


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    table = Table("Scaling", ["Work", "Seconds", "Growth", "Gateway's CPU s", "RSS MiB",
                              "Bystander's worst read, ms", "Worst write, ms"])
    try:
        for work, full_size in map(ROWS.__getitem__, names):
            sizes = [settings.sized(full_size // 10), settings.sized(full_size)]
            for steps in zip(*[run(settings, work, size) for size in sizes]):
                growths = ["", f"{steps[1].seconds / steps[0].seconds:.1f}×"]
                for size, step, growth in zip(sizes, steps, growths):
                    table.add(f"{size:,} {step.work}", step.seconds, growth, step.cpu_seconds,
                              step.rss_mib, *step.bystanders_ms)
    except Exception:
        yield table  # What came before the failure took minutes, and still holds.
        raise
    yield table
