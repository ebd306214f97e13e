"""More writes than the gateway may hold: it must push back, and keep its lease and its sessions."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench import MIB, Settings, require
from bench.loads import PATHS, Sample, fill, random_value, wrk, zkload
from bench.report import Table
from bench.servers import Pgkeeper, StockPostgres
from support.waiting import in_background

SESSION_TIMEOUT_MS = 4000


def flood_http(pgkeeper: Pgkeeper, settings: Settings) -> tuple[str, Sample]:
    """Twice what --max-pending-bytes admits."""
    connections, value = settings.sized(512), random_value(MIB)
    requests = [f"PUT /v1/nodes{path} {value}" for path in PATHS[:8]]
    return (f"HTTP, {connections:,} connections writing 1 MiB",
            wrk(pgkeeper.port, requests, connections, 3 * settings.seconds, allow_throttling=True))


def flood_zk(pgkeeper: Pgkeeper, settings: Settings) -> tuple[str, Sample]:
    """Ten times what --max-pending-writes admits."""
    depth = settings.sized(2000)
    return (f"ZooKeeper's protocol, 250 connections × {depth:,} writes in flight",
            zkload(pgkeeper.zk_port, "set", connections=250, depth=depth,
                   seconds=3 * settings.seconds))


ROWS = {"overload-http": flood_http, "overload-zk": flood_zk}


def peak_rss_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    table = Table(f"Overload: the lease and a session of {SESSION_TIMEOUT_MS} ms outlast it",
                  ["Flood", "Writes a second", "Refused with 429", "p99 ms", "Peak RSS MiB",
                   "Slowest renewal, ms"])
    for name in names:
        with ExitStack() as stack:
            postgres = StockPostgres(stack)
            pgkeeper = Pgkeeper(stack, settings, postgres)
            fill(pgkeeper.zk_port)
            epoch = postgres.epoch()
            session = pgkeeper.api.open_session(SESSION_TIMEOUT_MS)

            flood = in_background(ROWS[name], pgkeeper, settings)
            renewals_ms: list[float] = []
            while not (renewals_ms and flood.done()):
                time.sleep(0.2)
                began = time.monotonic()
                pgkeeper.api.post("/v1/ping", session=session, expect=200)
                renewals_ms.append((time.monotonic() - began) * 1000)

            require(postgres.epoch() == epoch, "the lease was lost")
            title, sample = flood.result()
            table.add(title, sample.rate, sample.throttled, sample.p99_ms,
                      peak_rss_mib(pgkeeper.pid), max(renewals_ms))
    yield table
