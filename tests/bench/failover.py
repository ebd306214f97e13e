"""How long writes stop when the leader of three is lost, beside a ZooKeeper ensemble."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from signal import SIGKILL, SIGSTOP, SIGTERM, Signals
from statistics import median

from bench import Settings, require
from bench.clusters import by_role, start_ensemble, start_gateways
from bench.report import Table
from bench.servers import Pgkeeper, ZooKeeper, settle, wait_until
from zookeeper import frames
from zookeeper.raw import Closed, RawClient

ROWS = {"failover-kill": SIGKILL, "failover-freeze": SIGSTOP, "failover-term": SIGTERM}


def pgkeeper_outage(gateways: list[Pgkeeper], signal: Signals) -> float:
    """From the signal to the first write under the next leader. No write may fail meanwhile, and
    a lock must stay held."""
    leader, *followers = sorted(gateways, key=lambda it: it.api.stats()["role"] != "leader")
    api = followers[0].api
    session = api.open_session(10_000)
    fence = api.post("/v1/locks/held", session=session, expect=200)["fence"]
    settle()

    def write() -> None:
        reply = api.put("/v1/nodes/probe", headers={"Idempotency-Key": str(time.monotonic())})
        require(reply.status < 300, f"a write failed: {reply}")

    began = time.monotonic()
    leader.signal(signal)
    write()
    # Until then, a write that succeeds may be the old leader's work.
    wait_until(lambda: any(it.api.stats()["role"] == "leader" for it in followers), "a takeover")
    write()
    seconds = time.monotonic() - began

    holder = api.get("/v1/locks/held", expect=200)["holder"]
    require(holder is not None and holder["fence"] == fence, "the lock changed hands")
    api.delete("/v1/sessions/current", session=session, expect=200)
    if signal == SIGSTOP:
        leader.signal(SIGKILL)
    leader.wait_for_exit()
    leader.start()
    return seconds


def zookeeper_outage(ensemble: list[ZooKeeper], signal: Signals) -> float:
    """The same, for a client that connects again as fast as it can."""
    leader, follower, _ = by_role(ensemble)
    with closing(RawClient(follower.zk_port)) as first:
        first.greet()
        first.do(frames.set_data("/"))
    epoch = first.last_zxid >> 32
    settle()

    def writes() -> bool:
        with suppress(Closed, OSError), closing(RawClient(follower.zk_port)) as client:
            client.resume(first)
            return client.ask(frames.set_data("/")).zxid >> 32 > epoch
        return False

    began = time.monotonic()
    leader.signal(signal)
    wait_until(writes, "writes to resume")
    seconds = time.monotonic() - began
    leader.kill()
    leader.start()
    return seconds


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    table = Table(f"Failover: seconds until writes resume, in {settings.runs} runs",
                  ["The leader gets", "pgkeeper, median", "Worst", "ZooKeeper, median", "Worst"])
    with ExitStack() as stack:
        gateways = start_gateways(stack, settings)
        ensemble = [] if settings.alone else start_ensemble(stack)
        for signal in map(ROWS.__getitem__, names):
            ours = [pgkeeper_outage(gateways, signal) for _ in range(settings.runs)]
            theirs = [zookeeper_outage(ensemble, signal) for _ in range(settings.runs) if ensemble]
            rival: list[str | float] = [median(theirs), max(theirs)] if theirs else ["", ""]
            table.add(signal.name, median(ours), max(ours), *rival)
    yield table
