"""The same random pipelined requests go to pgkeeper and to Apache ZooKeeper, and must agree.

PGKEEPER_DIFFERENTIAL_SEEDS=N tries more seeds.
"""

import os
import time
from collections import Counter
from itertools import groupby

import pytest

from zookeeper import frames as f
from zookeeper.frames import Change, Error
from zookeeper.raw import Event, Reply
from zookeeper.workload import CREDENTIALS, Workload

SEEDS = int(os.environ.get("PGKEEPER_DIFFERENTIAL_SEEDS", 4))
ROUNDS = 200
WATCHING = ["once", "once", "persistent", "recursive"]
WRITES = {1, 2, 5, 7, 15, 21}
GET_ACL = 6


def with_identities_sorted(acl):
    """ZooKeeper expands one `auth` entry to the caller's identities in hash order."""
    runs = groupby(acl, lambda entry: entry[:2])
    return [entry for _, run in runs for entry in sorted(run)]


class Side:
    """One server's clients. What they hear is given with zxids and sessions numbered as they first
    appear, since each server has its own, and with times replaced by what must hold of them."""

    def __init__(self, dial, server, base):
        self._dial = lambda: dial(server)
        self._zxids, self._owners, self._times = {}, {0: 0}, {}
        self._started_ms = time.time() * 1000 - 1000
        self.clients = [self._open() for _ in WATCHING]
        self.clients[0].do(f.create(base))
        self.marked_zxid = self.clients[0].last_zxid

    def exchange(self, actor, requests):
        """What each client hears, the actor first."""
        client = self.clients[actor]
        client.send(*requests)
        pending = iter(requests)
        heard = [item if isinstance(item, Event) else self._plain_reply(next(pending), item)
                 for item in client.read_all()]
        return [heard] + [other.events() for other in self.clients if other is not client]

    def replace_session(self, actor):
        """The order of one session's deletions is ZooKeeper's hash order, so it is not compared."""
        self.clients[actor].do(f.CLOSE)
        self.clients[actor] = self._open()
        return [sorted(client.events()) for client in self.clients]

    def reconnect(self, actor, lists):
        old, new = self.clients[actor], self._dial()
        assert new.resume(old) == old.grant
        self.clients[actor] = new
        heard = self.exchange(actor, [f.set_watches(self.marked_zxid, *lists)])
        self.marked_zxid = new.last_zxid
        return heard

    def _open(self):
        client = self._dial()
        client.greet(timeout_ms=120_000)
        return client

    def _plain_reply(self, request, reply):
        # A refused write takes a zxid only in ZooKeeper, which shows in every other header.
        wrote = request.opcode in WRITES and not reply.error
        value = self._plain(reply.value)
        if request.opcode == GET_ACL and not reply.error:
            value[0] = with_identities_sorted(value[0])
        return Reply(reply.error, value, self._zxid(reply.zxid) if wrote else 0)

    def _plain(self, value):
        if isinstance(value, f.Stat):
            return value._replace(
                czxid=self._zxid(value.czxid), mzxid=self._zxid(value.mzxid),
                pzxid=self._zxid(value.pzxid), ctime=self._is_time_of(value.czxid, value.ctime),
                mtime=self._is_time_of(value.mzxid, value.mtime),
                owner=self._owners.setdefault(value.owner, len(self._owners)))
        return [self._plain(item) for item in value] if isinstance(value, (list, tuple)) else value

    def _zxid(self, zxid):
        return self._zxids.setdefault(zxid, len(self._zxids))

    def _is_time_of(self, zxid, ms):
        return self._times.setdefault(zxid, ms) == ms and 0 < ms - self._started_ms < 600_000


def next_step(workload):
    """A description, and a call to make on each side."""
    chance = workload.random.random()
    actor = workload.random.randrange(len(WATCHING))
    watching = WATCHING[actor]
    if chance < 0.03:
        return f"client {actor} closes", lambda side: side.replace_session(actor)
    if chance < 0.08:
        one_shot = () if workload.secrets else (0, 1, 2)
        used = {"once": one_shot, "persistent": (3,), "recursive": (4,)}[watching]
        lists = [[workload.good_path() for _ in range(2 * (n in used))] for n in range(5)]
        return f"client {actor} restores {lists}", lambda side: side.reconnect(actor, lists)
    if chance < 0.16:
        # Alone, because ZooKeeper lets requests that are under way see a new identity.
        burst = [f.auth(workload.random.choice(CREDENTIALS))]
    else:
        burst = [workload.request(watching) for _ in range(workload.random.randint(1, 30))]
    if chance > 0.6:
        # Last, because in ZooKeeper a write just behind it meets either ACL.
        burst.append(workload.set_acl())
    described = "\n".join(f"{n}: {op.opcode} {op.body[:150]!r}" for n, op in enumerate(burst))
    return f"client {actor} sends\n{described}", lambda side: side.exchange(actor, burst)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_answers_stats_and_events_agree(dial, gateway, apache, seed):
    base = f"/seed{seed}"
    workload = Workload(seed, base, secrets=seed % 2 == 1)
    ours, theirs = Side(dial, gateway, base), Side(dial, apache, base)
    seen = Counter()
    for number in range(ROUNDS):
        description, step = next_step(workload)
        heard = step(ours)
        for our_items, their_items in zip(heard, step(theirs), strict=True):
            assert our_items == their_items, f"round {number}: {description}"
            seen.update(item[0] for item in our_items)

    assert seen[Error.OK] > 500
    assert set(seen) >= {*Change, Error.NO_NODE, Error.NODE_EXISTS, Error.BAD_VERSION,
                         Error.NOT_EMPTY, Error.BAD_ARGUMENTS, Error.INVALID_ACL}
