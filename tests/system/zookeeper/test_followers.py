"""ZooKeeper clients of several gateways."""

import threading

import pytest

from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.frames import Change, Error, Mode
from zookeeper.raw import Closed, word

pytestmark = pytest.mark.concurrent


@pytest.fixture(scope="module")
def followers(gateway, start_module_gateway):
    return [start_module_gateway("--lease-ms", 10_000, database=gateway.database) for _ in range(2)]


def test_each_gateway_names_its_role(gateway, followers):
    assert "Mode: follower" in word(followers[0].zk_port, "srvr")
    eventually(lambda: "zk_synced_followers\t2" in word(gateway.zk_port, "mntr"))
    assert "Mode: leader" in word(gateway.zk_port, "srvr")


def test_a_follower_keeps_a_connections_order(connect, followers, base):
    client = connect(followers[0])
    client.send(*[op for n in range(500) for op in (
        f.get_data(base, True), f.set_data(base, str(n)), f.set_data(base, "no", 9999))])
    heard = client.read_all()
    assert [item.value[1].version for item in heard[0::4]] == list(range(500))
    assert heard[1::4] == [(Change.DATA, base)] * 500
    assert [item.value.version for item in heard[2::4]] == list(range(1, 501))
    assert {item.error for item in heard[3::4]} == {Error.BAD_VERSION}


def test_sync_makes_a_follower_show_every_answered_write(connect, followers, base):
    writer, reader = map(connect, followers)
    for version in range(1, 100):
        writer.do(f.set_data(base))
        assert reader.do(f.sync(), f.exists(base)).version == version


def test_a_moved_session_is_served_by_its_new_gateway_only(gateway, followers, dial, zk, base):
    old = zk
    for version, target in enumerate([*followers, gateway] * 2, 1):
        old.do(f.set_data(base))
        new = dial(target)
        assert new.resume(old) == zk.grant
        assert new.do(f.exists(base)).version == version
        with pytest.raises((Closed, ConnectionError)):
            old.do(f.set_data(base))
        assert new.do(f.sync(), f.exists(base)).version == version
        old = new


def test_reads_of_a_moved_session_end_too(followers, connect, dial):
    old = connect(followers[0])
    dial(followers[1]).resume(old)
    with pytest.raises((Closed, ConnectionError)):
        eventually(lambda: old.error(f.exists("/")), "the old connection to close")


def test_a_follower_renews_and_ends_sessions(connect, followers, zk, base):
    silent, pinging = connect(followers[0], 1500), connect(followers[0], 1500)
    pinging.do(f.create(f"{base}/pinging", mode=Mode.EPHEMERAL))
    silent.do(f.create(f"{base}/silent", mode=Mode.EPHEMERAL))
    eventually(lambda: pinging.do(f.get_children(base)) == ["pinging"], "the expiry")
    assert silent.read_to_end() == b""
    pinging.do(f.CLOSE)
    assert zk.do(f.get_children(base)) == []


def test_kazoo_keeps_its_session_and_lock_when_the_leader_is_killed(start_gateway, start_kazoo):
    leader = start_gateway()
    follower = start_gateway(database=leader.database)
    kazoo = start_kazoo(leader, follower, randomize_hosts=False)
    session, lock = kazoo.client_id, kazoo.Lock("/lock", "mine")
    assert lock.acquire()
    back = threading.Event()
    kazoo.add_listener(lambda state: back.set() if state == "CONNECTED" else None)
    leader.kill()
    eventually(back.is_set, "kazoo to reconnect")
    assert kazoo.retry(lock.contenders) == ["mine"]
    assert kazoo.client_id == session
