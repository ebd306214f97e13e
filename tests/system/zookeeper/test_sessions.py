"""The handshake, and the life of a session."""

import socket
import time

import pytest

from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.frames import Change, Error, Mode
from zookeeper.raw import Closed, Grant, word

like_apache = pytest.mark.usefixtures("like_apache")
EXPIRED = Grant(0, 0, bytes(16), rest=1)


@like_apache
@pytest.mark.parametrize("asked, granted", [(-5, 1000), (0, 1000), (7777, 7777), (10**9, 600_000)])
def test_the_timeout_is_clamped(dial, server, asked, granted):
    assert dial(server).greet(timeout_ms=asked).timeout_ms == granted


@like_apache
def test_the_read_only_byte_is_answered_only_if_sent(dial, server):
    assert [dial(server).greet(read_only_byte=sent).rest for sent in (False, True)] == [0, 1]


@like_apache
def test_a_session_moves_to_a_new_connection(dial, server, zk, base):
    zk.do(f.create(f"{base}/e", mode=Mode.EPHEMERAL), f.get_data(base, True))
    again = dial(server)
    grant = again.greet(timeout_ms=50_000, session_id=zk.grant.session_id,
                        password=zk.grant.password)
    assert grant == zk.grant._replace(timeout_ms=50_000)
    assert zk.read_to_end() == b""
    assert again.do(f.set_data(base), f.exists(f"{base}/e")).owner == grant.session_id
    assert again.events() == []


@pytest.mark.parametrize("password", [bytes(16), b"", b"x" * 17])
def test_a_wrong_password_is_told_expired_and_disturbs_nothing(dial, server, zk, password):
    thief = dial(server)
    assert thief.greet(session_id=zk.grant.session_id, password=password) == EXPIRED
    assert thief.read_to_end() == b""
    zk.do(f.PING)


@like_apache
def test_a_client_from_the_future_gets_no_reply(dial, server, zk):
    with pytest.raises(Closed):
        dial(server).greet(last_zxid=1 << 60)


@like_apache
def test_close_deletes_ephemerals_then_replies_then_hangs_up(connect, dial, server, zk, base):
    owner = connect(server)
    zk.do(f.add_watch(base, recursive=True))
    owner.do(f.create(f"{base}/e", mode=Mode.EPHEMERAL), f.CLOSE)
    assert owner.read_to_end() == b""
    assert zk.events() == [(Change.CREATED, f"{base}/e"), (Change.DELETED, f"{base}/e")]
    assert dial(server).resume(owner) == EXPIRED


def test_pings_keep_a_session_and_silence_ends_it(connect, dial, server, zk, base):
    silent, pinging = connect(server, 1500), connect(server, 1500)
    pinging.do(f.create(f"{base}/pinging", mode=Mode.EPHEMERAL))
    last_heard = time.monotonic()
    silent.do(f.create(f"{base}/silent", mode=Mode.EPHEMERAL))
    eventually(lambda: pinging.do(f.PING, f.get_children(base)) == ["pinging"], "the expiry")
    assert time.monotonic() - last_heard >= 1.5
    assert silent.read_to_end() == b""
    assert dial(server).resume(silent) == EXPIRED


def test_requests_sent_before_a_half_close_are_answered(zk, base):
    zk.send(*[f.set_data(base)] * 5000)
    zk.socket.shutdown(socket.SHUT_WR)
    assert zk.replies()[-1].value.version == 5000
    assert zk.read_to_end() == b""


def test_an_operator_can_end_a_session(api, zk):
    api.delete(f"/v1/sessions/{zk.grant.session_id:016x}", expect=200)
    assert zk.read_to_end() == b""


@pytest.mark.concurrent
@pytest.mark.parametrize("kill", [False, True])
def test_a_session_outlives_its_gateway(start_gateway, connect, dial, kill):
    gateway = start_gateway()
    zk = connect(gateway)
    zk.do(f.create("/e", mode=Mode.EPHEMERAL))
    gateway.restart(kill)
    assert zk.read_to_end() == b""
    again = dial(gateway)
    assert again.resume(zk) == zk.grant
    assert again.do(f.get_ephemerals("/")) == ["/e"]


@pytest.mark.concurrent
def test_a_stop_answers_every_write_that_it_commits(start_gateway, connect):
    gateway = start_gateway("--lease-ms", 10_000)
    zk = connect(gateway)
    zk.do(f.create("/a"))
    zk.send(*[f.set_data("/a")] * 1000)
    answered = 0
    with pytest.raises(Closed):
        while zk.read().error == Error.OK:
            answered += 1
            if answered == 1:
                gateway.stop()
    gateway.start()
    assert connect(gateway).do(f.exists("/a")).version == answered


@pytest.mark.concurrent
def test_without_a_lease_clients_are_dropped_and_their_sessions_kept(
        start_gateway, start_proxy, database, postgres, connect, dial):
    proxy = start_proxy(postgres.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(proxy.port))
    zk = connect(gateway)
    proxy.stall()
    assert zk.read_to_end() == b""
    with pytest.raises(Closed):
        dial(gateway).resume(zk)
    assert word(gateway.zk_port, "ruok") == "imok"
    assert word(gateway.zk_port, "isro") == "null"
    assert "not currently serving requests" in word(gateway.zk_port, "srvr")
    proxy.heal()
    gateway.wait_ready()
    assert dial(gateway).resume(zk) == zk.grant
