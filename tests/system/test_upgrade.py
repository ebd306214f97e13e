"""The last release and this one, on one tree."""

import time

import pytest
from kazoo.client import KazooClient

from support import BINARY
from support.load import LockHolder, Writers, until_served
from support.trees import dump_tree
from support.waiting import PATIENCE_S, eventually

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize("order", [(1, 2, 0), (0, 1, 2)], ids=["leader last", "leader first"])
def test_a_rolling_upgrade_loses_no_write_session_or_lock(released, start_gateway, order):
    first = start_gateway("--snap-count", 50, binary=released)
    everyone = [first, *(start_gateway("--snap-count", 50, database=first.database, binary=released)
                         for _ in range(2))]
    zk = KazooClient(",".join(member.zk_address for member in everyone), timeout=10)
    zk.start(PATIENCE_S)
    try:
        zk.create("/ephemeral", ephemeral=True)
        with LockHolder(*everyone) as holder, Writers(*everyone, each=1) as writers:
            for member in map(everyone.__getitem__, order):
                member.binary = BINARY
                member.restart()
                writers.wait_for()
                for reader in everyone:
                    holder.verify(reader)
        assert zk.retry(zk.exists, "/ephemeral").ephemeralOwner == zk.client_id[0]
    finally:
        zk.stop()
        zk.close()
    writers.verify(first)
    assert dump_tree(first.api) == dump_tree(everyone[1].api)


@pytest.mark.parametrize("old_leads", [True, False], ids=["old leader", "new leader"])
def test_in_either_mix_a_killed_leaders_lease_is_waited_out(released, start_gateway, old_leads):
    binaries = (released, BINARY) if old_leads else (BINARY, released)
    leader = start_gateway("--lease-ms", 2000, binary=binaries[0])
    follower = start_gateway(database=leader.database, binary=binaries[1])
    follower.api.post("/v1/nodes/a", "kept", expect=201)
    [(beat,)] = leader.database.sql("SELECT beat FROM leader")
    before_last_beat = time.monotonic()
    eventually(lambda: leader.database.sql("SELECT FROM leader WHERE beat > %s", beat))
    leader.kill()

    assert until_served(follower.api.get, "/v1/nodes/a?raw").text == "kept"
    assert time.monotonic() - before_last_beat >= 2


def test_an_old_leader_is_not_given_what_it_would_misread(released, start_gateway):
    leader = start_gateway("--lease-ms", 10_000, binary=released)
    follower = start_gateway(database=leader.database)

    def protect_subtree():
        return follower.api.put("/v1/acl/a?recursive",
                                json={"acl": [{"scheme": "world", "id": "anyone", "perms": "ra"}]})

    follower.api.post("/v1/nodes/a/b?parents", expect=201)
    assert "older release" in protect_subtree()["detail"]
    leader.stop()
    assert until_served(protect_subtree).status == 200
