"""From the kill of a ZooKeeper with a million nodes to a client's first read on pgkeeper."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

from bench import Settings, progress, require
from bench.loads import PATHS, fill
from bench.report import Table, medians
from bench.servers import StockPostgres, new_folder, settle, wait_until
from moving.commands import move
from support.gateway import Gateway
from support.postgres import OWNER
from zookeeper import frames
from zookeeper.apache import ApacheZooKeeper
from zookeeper.raw import RawClient

ROWS = ["move"]


def import_and_serve(old: ApacheZooKeeper, earlier: RawClient, private: bool) -> list[float]:
    """The seconds of the import, and of the start."""
    with ExitStack() as stack:
        folder = new_folder(stack, OWNER)
        storage = (["--data-dir", f"{folder}/data"] if private
                   else ["--db", StockPostgres(stack).conninfo])
        gateway = Gateway(folder / "log", [*storage, "--zk-listen", old.zk_address], None)
        stack.callback(gateway.close)
        settle()
        began = time.monotonic()
        move("import", old.folder, None, *storage)
        imported = time.monotonic()
        gateway.start(wait=False)
        wait_until(lambda: gateway.readiness() == 200, "pgkeeper to be ready")
        with closing(RawClient(old.zk_port)) as client:
            require(client.resume(earlier) == earlier.grant, "the session was lost")
            client.do(frames.get_data(PATHS[0]))
        served = time.monotonic()
    return [imported - began, served - imported]


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    nodes = settings.sized(1_000_000)
    table = Table(f"Moving {nodes:,} nodes from ZooKeeper",
                  ["To", "Kill, s", "Import, s", "Start, s", "In all, s"])
    with ExitStack() as stack:
        old = stack.enter_context(ApacheZooKeeper(new_folder(stack), {"preAllocSize": 65536}))
        progress(f"creating {nodes:,} nodes")
        fill(old.zk_port, nodes)
        client = stack.enter_context(closing(RawClient(old.zk_port)))
        client.greet()
        client.do(frames.sync())
        began = time.monotonic()
        old.stop()
        kill = time.monotonic() - began
        for name, private in ("`--db`", False), ("a new `--data-dir`", True):
            steps = [kill, *medians([import_and_serve(old, client, private)
                                     for _ in range(settings.runs)])]
            table.add(name, *steps, sum(steps))
    yield table
