"""Careless clients beside a bystander: how long it waits, and how much memory they take."""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection
from pathlib import Path

from bench import Settings, progress
from bench.careless import CASES, USER, Case
from bench.overload import peak_rss_mib
from bench.report import Table
from bench.servers import Pgkeeper, StockPostgres, loop_cpu_ms, new_folder, rss_mib, settle
from coordination.calls import users_line
from support.client import Client
from support.postgres import query
from zookeeper import frames
from zookeeper.raw import RawClient

ROWS = list(CASES)
MEMORY_CAP_MIB = 4096
SESSION_TIMEOUT_MS = 4000
PAUSE_S = 0.002
AFTERMATH_S = 0.5


def stand_by(pgkeeper: Pgkeeper, parent: Connection, needs_login: bool,
             reconnects: bool = False) -> None:
    """Reads on both ports, each with a session, until told to stop.

    Reports its worst wait, the most CPU time that the gateway spent in one, and its failures.
    """

    def log_in() -> RawClient:
        client = RawClient(pgkeeper.zk_port)
        client.greet(timeout_ms=SESSION_TIMEOUT_MS)
        if needs_login:
            client.do(frames.auth(":".join(USER)))
        return client

    parent.recv()
    api = Client(pgkeeper.port, validate=False, auth=USER if needs_login else None)
    session, zk = api.open_session(SESSION_TIMEOUT_MS), log_in()

    def read_http() -> None:
        api.get("/v1/nodes/zookeeper", session=session, expect=200)

    def read_zk() -> None:
        zk.do(frames.exists("/zookeeper"))

    def connect_http() -> None:
        with Client(pgkeeper.port, validate=False) as client:
            client.get("/healthz", expect=200)

    def connect_zk() -> None:
        log_in().close()

    calls = [read_http, read_zk, *([connect_http, connect_zk] if reconnects else [])]
    worst_s, worst_cpu_ms, failures = 0.0, 0.0, 0
    parent.send("ready")
    while not (worst_s and parent.poll(PAUSE_S)):
        for call in calls:
            began, cpu_before = time.monotonic(), loop_cpu_ms(pgkeeper.pid)
            try:
                call()
            except Exception:
                failures += 1
            worst_s = max(worst_s, time.monotonic() - began)
            worst_cpu_ms = max(worst_cpu_ms, loop_cpu_ms(pgkeeper.pid) - cpu_before)
    api.close()
    zk.close()
    parent.send((worst_s * 1000, worst_cpu_ms, failures))


def users_flag(stack: ExitStack) -> list[str]:
    file = new_folder(stack) / "users"
    file.write_text(users_line(USER))
    return ["--users-file", str(file)]


def run_case(case: Case, times: int, settings: Settings, postgres: StockPostgres,
             table: Table) -> None:
    with ExitStack() as stack:
        query(postgres.conninfo, "DROP SCHEMA IF EXISTS pgkeeper CASCADE")
        flags = [*case.flags, *(users_flag(stack) if case.needs_login else [])]
        pgkeeper = Pgkeeper(stack, settings, postgres, *flags, memory_mib=MEMORY_CAP_MIB)
        # A process of its own, so that it never waits for this one's interpreter. It begins
        # before the careless connect, or it would keep their sockets open.
        ours, theirs = multiprocessing.Pipe()
        bystander = multiprocessing.Process(
            target=stand_by, daemon=True,
            args=(pgkeeper, theirs, case.needs_login, case.reconnects))
        bystander.start()
        theirs.close()
        count = settings.sized(case.count * times)
        with ExitStack() as careless:
            misbehave = case.prepare(careless, pgkeeper, count)
            settle()
            epoch, before_mib = postgres.epoch(), rss_mib(pgkeeper.pid)
            Path(f"/proc/{pgkeeper.pid}/clear_refs").write_text("5")  # Resets the peak.
            ours.send("begin")
            ours.recv()
            outcome = misbehave(settings.seconds)
        time.sleep(AFTERMATH_S)  # Their leaving is work too.
        ours.send("stop")
        worst_ms, _, failures = ours.recv()
        bystander.join()
        table.add(case.title.format(f"{count:,}"), outcome, worst_ms, failures,
                  "kept" if postgres.epoch() == epoch else "**lost**", before_mib,
                  peak_rss_mib(pgkeeper.pid) if pgkeeper.running else "**died**")


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    table = Table(f"Isolation: each case for up to {settings.seconds} s, "
                  f"under a cap of {MEMORY_CAP_MIB:,} MiB",
                  ["Case", "Its clients got", "Bystander's worst wait, ms", "Its failures",
                   "Lease", "RSS before, MiB", "Peak RSS, MiB"])
    with ExitStack() as stack:
        postgres = StockPostgres(stack)
        for name in names:
            for times in (1, 10):
                progress(f"{name} × {times}")
                run_case(CASES[name], times, settings, postgres, table)
    yield table
