"""How long writes stop when the leader of three gateways is lost."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from signal import SIGKILL, SIGSTOP, SIGTERM, Signals
from statistics import median

from bench import Settings, require
from bench.report import Table, verdict
from bench.servers import LEASE_MS, Pgkeeper, StockPostgres, settle, wait_until
from support.client import Client

# What the leader is sent, and the seconds in which writes should resume.
ROWS = {
    "failover-kill": (SIGKILL, LEASE_MS / 1000 + 1),
    "failover-freeze": (SIGSTOP, LEASE_MS / 1000 + 1),
    "failover-term": (SIGTERM, 0.5),
}


def writes(client: Client) -> bool:
    with suppress(TimeoutError):
        reply = client.put("/v1/nodes/probe")
        require(reply.status in (200, 201, 503, 504), f"a write failed: {reply}")
        return reply.status < 300
    return False


def outage_seconds(postgres: StockPostgres, gateways: list[Pgkeeper], signal: Signals) -> float:
    """From the signal to the first write that a follower accepts. A lock must stay held."""
    leader, follower, _ = sorted(gateways, key=lambda it: it.api.stats()["role"] != "leader")
    settle()
    session = follower.api.open_session(10_000)
    fence = follower.api.post("/v1/locks/held", session=session, expect=200)["fence"]
    epoch = postgres.epoch()

    # It gives up on a write that went to the old leader, as a client with a deadline would.
    with Client(follower.port, session=session, timeout=0.1, validate=False) as client:
        began = time.monotonic()
        leader.signal(signal)
        # Until then, a write that succeeds may still be the old leader's work.
        wait_until(lambda: postgres.epoch() > epoch, "a takeover")
        wait_until(lambda: writes(client), "writes to resume")
        seconds = time.monotonic() - began

    holder = follower.api.get("/v1/locks/held", expect=200)["holder"]
    require(holder is not None and holder["fence"] == fence, "the lock changed hands")
    follower.api.delete("/v1/sessions/current", session=session, expect=200)
    if signal == SIGSTOP:
        leader.signal(SIGKILL)
    leader.wait_for_exit()
    leader.start()
    for gateway in gateways:
        gateway.wait_ready()
    return seconds


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    table = Table(f"Failover: three gateways, a lease of {LEASE_MS} ms, {settings.runs} runs",
                  ["The leader gets", "Writes resume, median s", "Worst s", "Target"])
    with ExitStack() as stack:
        postgres = StockPostgres(stack)
        gateways = [Pgkeeper(stack, settings, postgres) for _ in range(3)]
        for signal, target in map(ROWS.__getitem__, names):
            times = [outage_seconds(postgres, gateways, signal) for _ in range(settings.runs)]
            table.add(signal.name, median(times), max(times),
                      verdict(f"{target:g} s", max(times) <= target))
    yield table
