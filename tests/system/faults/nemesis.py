"""The faults, and the seeded schedule that deals them out."""

import itertools
import random
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from typing import Callable, NamedTuple, TextIO

from faults.cluster import Cluster, Member
from faults.history import History
from faults.http_clients import Prober
from support.gateway import LEASE_MS
from support.proxy import Proxy
from support.waiting import eventually

Repair = Callable[[], None]
LEASE_S = LEASE_MS / 1000
LONGEST_FAULT_S = 3 * LEASE_S


class Fault(NamedTuple):
    subject: str  # Faults that overlap have different subjects.
    name: str
    inject: Callable[[Cluster, Member], Repair]
    weight: int = 1
    deposes: bool = False  # Done to the leader, it must make another gateway take over.
    alone: bool = False  # It is done to the leader, and overlaps with no other.

    def __str__(self) -> str:
        return f"{self.subject}: {self.name}"


def _kill(_: Cluster, member: Member) -> Repair:
    member.gateway.kill()
    return partial(member.gateway.start, wait=False)


def _terminate(_: Cluster, member: Member) -> Repair:
    member.gateway.wait_listening()  # Any sooner, the signal could precede its handler.
    member.gateway.stop()
    return partial(member.gateway.start, wait=False)


def _freeze(_: Cluster, member: Member) -> Repair:
    member.gateway.freeze()
    return member.gateway.thaw


def _stick_commit(moment: str, cluster: Cluster, leader: Member) -> Repair:
    """A commit outlasts its leader's lease and cannot be ended, so only the fence is left."""
    with ExitStack() as repairs:
        repairs.enter_context(cluster.database.holding(f"SELECT hold_commits('{moment}')"))
        time.sleep(LEASE_S / 4)  # For the clients' next write to get there.
        repairs.callback(_freeze(cluster, leader))
        time.sleep(1.5 * LEASE_S)
        pending = repairs.pop_all()
    return pending.close


def _kill_postgres(cluster: Cluster, _: Member) -> Repair:
    cluster.postgres.kill()
    return cluster.postgres.start


def _stop_postgres(cluster: Cluster, _: Member) -> Repair:
    cluster.postgres.stop()
    return cluster.postgres.start


def _freeze_postgres(cluster: Cluster, _: Member) -> Repair:
    cluster.postgres.freeze()
    return cluster.postgres.thaw


_LINKS: dict[str, Callable[[Member], list[Proxy]]] = {
    "database link": lambda member: [member.database_link],
    "gateway link": lambda member: [member.peer_link],
    "client links": lambda member: [member.http_link, member.zk_link],
}
_HARMS: dict[str, Callable[[Proxy], None]] = {
    "cut": Proxy.cut,
    "refuse": Proxy.refuse,
    "stall": Proxy.stall,
    "stall replies": partial(Proxy.stall, requests=False),
    "delay": partial(Proxy.delay, seconds=0.1),
}


def _harm_link(link: str, harm: str, _: Cluster, member: Member) -> Repair:
    repairs = ExitStack()
    for proxy in _LINKS[link](member):
        _HARMS[harm](proxy)
        repairs.callback(proxy.heal)
    return repairs.close


def _link_fault(link: str, harm: str) -> Fault:
    # A leader cut off from the database, but not from clients, is the hardest case for a lease.
    isolates = link == "database link" and harm in ("refuse", "stall", "stall replies")
    weight = 6 if isolates and harm == "stall" else 2 if link == "database link" else 1
    return Fault(link, harm, partial(_harm_link, link, harm), weight, isolates)


FAULTS = [
    Fault("gateway", "kill -9", _kill, 4, deposes=True),
    Fault("gateway", "SIGTERM", _terminate, 3, deposes=True),
    Fault("gateway", "freeze", _freeze, 4, deposes=True),
    Fault("commit", "stuck before the fence", partial(_stick_commit, "BEFORE"), 2, alone=True),
    Fault("commit", "stuck after the fence", partial(_stick_commit, "AFTER"), 3, alone=True),
    Fault("PostgreSQL", "kill -9", _kill_postgres, 2),
    Fault("PostgreSQL", "restart", _stop_postgres),
    Fault("PostgreSQL", "freeze", _freeze_postgres, 2),
    *(_link_fault(link, harm) for link in _LINKS for harm in _HARMS),
]


class Nemesis:
    def __init__(self, cluster: Cluster, history: History, seed: int, journal: TextIO) -> None:
        self.counts: Counter[str] = Counter()
        self._cluster = cluster
        self._history = history
        self._random = random.Random(seed)
        self._journal = journal
        self._settled = True
        self._probers = itertools.count()

    def play_round(self) -> None:
        """One fault, or two at once. The next round may come before the gateways recover."""
        leader = self._cluster.leader()
        others = [member for member in self._cluster.members if member is not leader]
        drawn = self._random.choices(FAULTS, [fault.weight for fault in FAULTS],
                                     k=self._random.choice([1, 1, 2]))
        faults = list({fault.subject: fault for fault in drawn}.values())
        victims = self._random.choices([leader, *others], [4, 1, 1], k=len(faults))
        if lone := [fault for fault in faults if fault.alone]:
            faults, victims = lone, [leader]
        duration_s = self._random.uniform(0.05, 1) ** 2 * LONGEST_FAULT_S
        awaits_failover = self._random.random() < 0.7
        with ExitStack() as repairs:
            for fault, victim in zip(faults, victims):
                self._note(f"{fault}, at {victim.name}, while {leader.name} leads")
                self.counts[str(fault)] += 1
                repairs.callback(fault.inject(self._cluster, victim))
            if awaits_failover and self._settled and victims == [leader] and faults[0].deposes:
                self._await_write(others)
            else:
                time.sleep(duration_s)
        self._note("repaired")
        self._settled = self._random.random() < 0.8
        if self._settled:
            self.settle()

    def settle(self) -> None:
        """Waits until every gateway takes writes, and gives the clients a moment of peace."""
        for member in self._cluster.members:
            member.gateway.wait_ready()
            self._await_write([member])
        time.sleep(0.2)

    def _await_write(self, members: list[Member]) -> None:
        ports = [member.gateway.port for member in members]
        with closing(Prober(f"Prober{next(self._probers)}", 0, self._history, ports)) as prober:
            eventually(prober.probe, "a write to succeed")

    def _note(self, text: str) -> None:
        print(f"{time.strftime('%T', time.gmtime())} ({time.monotonic():.3f}) {text}",
              file=self._journal, flush=True)
