"""What idle watchers cost a writer, and how soon a change reaches many streams."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from statistics import median

from bench import Settings
from bench.crowd import Connection, open_streams
from bench.loads import fill, http_writes, random_value, wrk
from bench.report import Table, figure, medians
from bench.servers import Pgkeeper, settle, wait_until

BROADCASTS = 50


def write_rate(pgkeeper: Pgkeeper, settings: Settings, watchers: int) -> float:
    with ExitStack() as stack:
        open_streams(stack, pgkeeper.port, [f"/idle/{number}" for number in range(watchers)])
        settle()
        rate = wrk(pgkeeper.port, http_writes(), 64, settings.seconds).rate
    wait_until(lambda: pgkeeper.api.stats()["watches"] == 0, "the watchers to be freed")
    return rate


def idle(pgkeeper: Pgkeeper, settings: Settings) -> tuple[str, str]:
    count = settings.sized(10_000)
    fill(pgkeeper.zk_port)
    runs = [[write_rate(pgkeeper, settings, watchers) for watchers in (0, count)]
            for _ in range(settings.runs)]
    alone, watched = medians(runs)
    return (f"HTTP writes beside {count:,} idle watchers",
            f"{figure(watched)} a second, {watched / alone:.0%} of {figure(alone)}")


def broadcast_ms(pgkeeper: Pgkeeper, path: str, streams: Sequence[Connection]) -> float:
    """From sending a write until the last stream's copy of it has been read."""
    value = random_value()
    began = time.monotonic()
    pgkeeper.api.put(f"/v1/nodes{path}", value, expect=200)
    for stream in streams:
        stream.read_past(value.encode())
    return (time.monotonic() - began) * 1000


def fan_out(pgkeeper: Pgkeeper, settings: Settings) -> tuple[str, str]:
    count = settings.sized(1000)
    pgkeeper.api.put("/v1/nodes/news", expect=201)
    with ExitStack() as stack:
        streams = open_streams(stack, pgkeeper.port, ["/news"] * count)
        settle()
        times = [broadcast_ms(pgkeeper, "/news", streams) for _ in range(BROADCASTS)]
    return (f"One change to {count:,} streams",
            f"median {figure(median(times))} ms, worst of {len(times)} {figure(max(times))} ms")


ROWS = {"watchers-idle": idle, "watchers-fan-out": fan_out}


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    table = Table("Watchers", ["Work", "Result"])
    for name in names:
        with ExitStack() as stack:
            table.add(*ROWS[name](Pgkeeper(stack, settings), settings))
    yield table
