"""A tree of a million nodes: the slowest writes, the restart and the memory, beside ZooKeeper's."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from bench import Settings, progress
from bench.loads import fill, zkload
from bench.report import Comparison, Table, medians, verdict
from bench.servers import Pgkeeper, StockPostgres, ZooKeeper, rss_mib, settle

ROWS = ["million-tail", "million-restart", "million-memory"]
RSS_MIB_TARGET = 220

Contender = Pgkeeper | ZooKeeper


def write_tail_ms(server: Contender, nodes: int, seconds: int) -> float:
    settle()
    return zkload(server.zk_port, "set", nodes=nodes, connections=64, seconds=seconds).p999_ms


def restart_seconds(server: Contender) -> float:
    settle()
    began = time.monotonic()
    server.kill()
    server.start()
    return time.monotonic() - began


def compare(table: Table, work: str, unit: str, runs: list[list[float]], share: float) -> None:
    """Each run has pgkeeper's figure, then any of ZooKeeper's. Ours should be `share` of it."""
    ours, *rivals = medians(runs)
    cells: list[str | float] = []
    for theirs in rivals:
        cells += [theirs, f"{ours / theirs:.2f}×", verdict(f"{share}×", ours <= share * theirs)]
        table.comparisons.append(Comparison(f"Large tree: {work}", "ZooKeeper", theirs / ours))
    table.add(f"{work}, {unit}", ours, *cells)


def add_tail(table: Table, settings: Settings, servers: list[Contender], nodes: int) -> None:
    for server in servers:
        write_tail_ms(server, nodes, settings.seconds)
    before = [server.snapshots_taken() for server in servers]
    runs = [[write_tail_ms(server, nodes, 2 * settings.seconds) for server in servers]
            for _ in range(settings.runs)]
    compare(table, "write p99.9 across snapshots", "ms", runs, 0.5)
    table.add("snapshots during those writes",
              *(server.snapshots_taken() - count for server, count in zip(servers, before)))


def add_memory(table: Table, servers: list[Contender], postgres: StockPostgres) -> None:
    ours, *theirs = (rss_mib(server.pid) for server in servers)
    table.add("RSS after a restart, MiB", ours, theirs[0] if theirs else "",
              f"{ours / theirs[0]:.2f}×" if theirs else "",
              verdict(f"{RSS_MIB_TARGET} MiB", ours <= RSS_MIB_TARGET))
    table.add("PostgreSQL beside it (PSS), MiB", postgres.memory_mib())
    for server in servers:
        if isinstance(server, ZooKeeper):
            table.add("live heap, MiB", "", server.live_heap_mib())


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    nodes = settings.sized(1_000_000)
    table = Table(f"{nodes:,} nodes", ["Figure", "pgkeeper", "ZooKeeper", "Ratio", "Target"])
    with ExitStack() as stack:
        postgres = StockPostgres(stack)
        servers: list[Contender] = [Pgkeeper(stack, settings, postgres)]
        if not settings.alone:
            servers.append(ZooKeeper(stack))
        progress(f"creating {nodes:,} nodes")
        for server in servers:
            fill(server.zk_port, nodes)

        # This comes first, because a restart cools the JVM.
        if "million-tail" in names:
            add_tail(table, settings, servers, nodes)
        if "million-restart" in names:
            runs = [list(map(restart_seconds, servers)) for _ in range(settings.runs)]
            compare(table, "kill -9 to ready", "s", runs, 0.2)
        if "million-memory" in names:
            for server in servers:
                restart_seconds(server)
            add_memory(table, servers, postgres)
    yield table
