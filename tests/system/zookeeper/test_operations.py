"""Each opcode, by raw frames."""

import base64
import hashlib

import pytest

from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.frames import Error, Mode

like_apache = pytest.mark.usefixtures("like_apache")


def digest(credential):
    hashed = base64.b64encode(hashlib.sha1(credential.encode()).digest()).decode()
    return f"{credential.partition(':')[0]}:{hashed}"


@like_apache
def test_stats_follow_each_kind_of_change(zk, base):
    created = zk.ask(f.create2(f"{base}/a", "one"))
    path, stat = created.value
    assert stat == f.Stat(created.zxid, created.zxid, stat.ctime, stat.ctime, 0, 0, 0, 0, 3, 0,
                          created.zxid)
    changed = zk.ask(f.set_data(path, "three"))
    assert (changed.value.mzxid, changed.value.version) == (changed.zxid, 1)
    assert zk.do(f.set_acl(path, f.OPEN, 0)) == changed.value._replace(aversion=1)
    deleted = zk.ask(f.delete(path, 1))
    names, parent = zk.do(f.get_children2(base))
    assert (names, parent.cversion, parent.pzxid) == ([], 2, deleted.zxid)


@like_apache
def test_null_and_empty_data_differ(zk, base):
    for data in (None, b""):
        assert zk.do(f.set_data(base, data), f.get_data(base))[0] == data


@like_apache
@pytest.mark.parametrize("size", [2048, 2049, 70_000, 1_000_000])
def test_values_of_any_size_come_back_whole_and_in_order(zk, base, size):
    data = hashlib.shake_128(b"seed").digest(size)
    zk.do(f.set_data(base, data))
    zk.send(*[f.get_data(base), f.sync(base)] * 20)
    values = [reply.value for reply in zk.replies()]
    assert values == [(data, zk.do(f.exists(base))), base] * 20


@like_apache
def test_a_read_sees_exactly_the_writes_sent_before_it(zk, base):
    zk.send(*[op for n in range(1500) for op in (f.set_data(base, str(n)), f.get_data(base))])
    replies = zk.replies()
    assert [reply.value[0] for reply in replies[1::2]] == [b"%d" % n for n in range(1500)]
    assert [reply.zxid for reply in replies] == sorted(reply.zxid for reply in replies)


@like_apache
def test_frames_may_arrive_a_byte_at_a_time(dial, server, base):
    client = dial(server)
    for byte in f.handshake() + client.encode(f.set_data(base, "x"), f.get_data(base)):
        client.socket.send(bytes([byte]))
    client.read_grant()
    assert client.replies()[1].value[0] == b"x"


@like_apache
def test_sequential_names_count_creates(zk, base):
    zk.do(f.create(f"{base}/a"), f.delete(f"{base}/a"))
    assert zk.do(f.create(f"{base}/s-", mode=Mode.SEQUENTIAL)) == f"{base}/s-0000000001"
    assert zk.do(f.create(f"{base}/", mode=Mode.EPHEMERAL_SEQUENTIAL)) == f"{base}/0000000002"


@like_apache
def test_bad_paths_give_zookeepers_errors(zk, base):
    bad, missing = Error.BAD_ARGUMENTS, Error.NO_NODE
    cases = [
        (f.create("/"), Error.NODE_EXISTS), (f.create("a"), bad), (f.create(""), bad),
        (f.create(f"{base}/a//b"), missing), (f.create(f"{base}/"), bad),
        (f.create(f"{base}/a/"), missing), (f.create(f"{base}/.."), bad),
        (f.create(f"{base}/\U0001f600"), bad), (f.create(base.encode() + b"/\xff"), bad),
        (f.create(f"{base}/a\0b"), bad), (f.create("/nowhere/a\0", acl=[]), bad),
        (f.create("/nowhere/a\1"), missing), (f.create("/nowhere/a", acl=[]), Error.INVALID_ACL),
        (f.delete(f"{base}\0"), bad), (f.delete(f"{base}/"), missing), (f.delete("/"), bad),
        (f.delete("/zookeeper"), bad), (f.set_data(f"{base}\0"), bad),
        (f.set_data(f"{base}/"), bad), (f.set_acl(f"{base}/", []), bad),
        (f.exists(f"{base}\0"), bad), (f.exists(f"{base}/"), missing),
        (f.get_data(f"{base}\0"), missing), (f.get_children("a"), missing),
        (f.get_acl(f"{base}/."), missing), (f.count_descendants(f"{base}/"), missing),
    ]
    assert [(op.body, zk.error(op)) for op, _ in cases] == [(op.body, e) for op, e in cases]
    assert zk.do(f.get_children(base)) == []


@like_apache
def test_bad_create_modes_and_lifetimes(zk, base):
    path = f"{base}/a"
    for op in (f.create(path, mode=7), f.create(path, mode=-1), f.create(path, mode=Mode.TTL),
               f.create_ttl(path, 0), f.create_ttl(path, 1 << 40),
               f.create_ttl(path, 5, Mode.PERSISTENT), f.create("/no/parent", mode=9, acl=[])):
        assert zk.error(op) == Error.BAD_ARGUMENTS


@like_apache
def test_bad_acls(zk, base):
    for acl in ([], None, [(1, "world", "me")], [(1, "world\0", "anyone")], [(1, None, None)],
                [(1, "digest", "no-colon")], [(1, "ip", "1.2.3")], [(1, "auth", None)]):
        assert zk.error(f.create(f"{base}/a", acl=acl)) == Error.INVALID_ACL, acl


@like_apache
def test_digests_guard_a_node(connect, server, zk, base):
    path = f"{base}/a"
    zk.do(f.auth("ann:secret"),
          f.create(path, acl=[(f.ALL, "auth", None), (1, "ip", "127.0.0.0/8")]))
    assert zk.do(f.get_acl(path))[0] == [(31, "digest", digest("ann:secret")),
                                         (1, "ip", "127.0.0.0/8")]
    other = connect(server)
    assert other.do(f.get_acl(path))[0][0] == (31, "digest", "ann:x")
    assert other.ask(f.auth("ann:wrong")) == (Error.OK, None, 0)
    assert other.error(f.set_data(path)) == Error.NO_AUTH
    other.do(f.auth("ann:secret"), f.set_data(path))


@like_apache
def test_who_am_i(zk):
    assert zk.do(f.auth("ann:a:b"), f.auth("bob"), f.auth("", "ip"), f.WHO_AM_I) == [
        ("digest", "ann"), ("digest", "bob"), ("ip", "127.0.0.1")]


def test_a_request_keeps_the_identity_that_it_was_sent_with(zk, base):
    zk.do(f.set_acl(base, [(f.ALL, "digest", digest("ann:secret"))]))
    zk.send(f.create("/n", mode=Mode.SEQUENTIAL), f.get_data(base), f.auth("ann:secret"),
            f.get_data(base))
    assert [reply.error for reply in zk.replies()] == [0, Error.NO_AUTH, 0, 0]


@like_apache
def test_an_unknown_scheme_fails_and_closes(zk):
    assert zk.error(f.auth("x", "kerberos")) == Error.AUTH_FAILED
    assert zk.read_to_end() == b""


@like_apache
def test_multi_gives_each_result(zk, base):
    reply = zk.ask(f.multi(
        f.create(f"{base}/a"), f.set_data(f"{base}/a", "x", 0), f.check(f"{base}/a", 1),
        f.create2(f"{base}/c", mode=Mode.CONTAINER), f.create_ttl(f"{base}/t", 600_000),
        f.delete(f"{base}/a")))
    path, stat, checked, container, ttl, deleted = reply.value
    assert (path, stat.version, checked, deleted) == (f"{base}/a", 1, None, None)
    assert (container[0], container[1].owner, ttl[1].czxid) == (f"{base}/c", 0, reply.zxid)
    assert zk.do(f.multi()) == []


@like_apache
def test_a_failed_multi_names_its_op_and_changes_nothing(zk, base):
    for op, error in ((f.check(base, 9), Error.BAD_VERSION),
                      (f.delete("/\0"), Error.BAD_ARGUMENTS)):
        assert zk.do(f.multi(f.create(f"{base}/a"), op, f.delete(base))) == [
            Error.OK, error, Error.RUNTIME_INCONSISTENCY]
    assert zk.do(f.create(f"{base}/", mode=Mode.SEQUENTIAL)) == f"{base}/0000000000"


@like_apache
def test_multi_read_fails_op_by_op_and_sets_no_watch(zk, base):
    stat = zk.do(f.create(f"{base}/a"), f.set_data(base, "x"))
    assert zk.do(f.multi_read(f.get_data(base, True), f.get_data("/nowhere"), f.get_data("bad"),
                              f.get_children(base, True))) == [
        (b"x", stat), Error.NO_NODE, Error.NO_NODE, ["a"]]
    zk.do(f.set_data(base), f.delete(f"{base}/a"))
    assert zk.events() == []


def test_a_multi_of_the_wrong_ops_is_refused_whole(zk, base):
    for op in (f.multi(f.create(f"{base}/a"), f.get_data(base)), f.multi_read(f.delete(base)),
               f.multi(f.set_acl(base, f.OPEN)), f.multi(f.multi())):
        assert zk.error(op) == Error.MARSHALLING
    assert zk.do(f.get_children(base)) == []


@like_apache
def test_ephemerals_and_descendants_are_listed(connect, server, zk, base):
    mine = [f"{base}/a/e", f"{base}/ab"]
    zk.do(f.create(f"{base}/a"), *[f.create(path, mode=Mode.EPHEMERAL) for path in mine])
    connect(server).do(f.create(f"{base}/another", mode=Mode.EPHEMERAL))
    for prefix in (None, "", "/", f"{base}/a"):
        assert zk.do(f.get_ephemerals(prefix)) == mine
    assert zk.do(f.get_ephemerals(f"{base}/a/")) == mine[:1]
    assert zk.do(f.count_descendants(base)) == 4
    assert zk.error(f.create(f"{base}/ab/c")) == Error.NO_CHILDREN_FOR_EPHEMERALS


def test_containers_and_ttl_nodes_are_reaped(zk, base):
    zk.do(f.create2(f"{base}/box", mode=Mode.CONTAINER), f.create(f"{base}/box/a"),
          f.create_ttl(f"{base}/brief", 50), f.create_ttl(f"{base}/long", 600_000),
          f.delete(f"{base}/box/a"))
    eventually(lambda: zk.do(f.get_children(base)) == ["long"], "both to be reaped")


@like_apache
def test_the_built_in_nodes(zk):
    assert zk.do(f.get_children("/zookeeper")) == ["config", "quota"]
    assert zk.do(f.get_data("/zookeeper/config"))[0] == b""
    assert zk.error(f.set_data("/zookeeper/config")) == Error.NO_AUTH


def test_reconfig_is_disabled(zk):
    assert zk.error(f.RECONFIG) == Error.RECONFIG_DISABLED
    zk.do(f.PING)


def test_without_sasl_a_token_gets_a_null_one_back(like_apache, zk):
    assert zk.do(f.Request(102, f.pack(b""), f.Reader.data)) is None
    zk.do(f.get_data("/"))


def test_any_ensemble_is_accepted(zk):
    zk.do(f.auth("any", "ensemble"), f.get_data("/"))


@pytest.mark.parametrize("opcode", [-10, -1, 0, 10, 13, 20, 108, 256 + 2, 256 + 14, -2**31])
def test_internal_and_unknown_opcodes_are_refused(gateway, connect, zk, base, opcode):
    assert zk.error(f.delete(base)._replace(opcode=opcode)) == Error.UNIMPLEMENTED
    assert zk.read_to_end() == b""
    gateway.wait_for_log(f"opcode {opcode} is not one that a client may send")
    connect(gateway).do(f.exists(base))


def test_pgkeepers_limits_are_bad_arguments(zk, base):
    assert zk.error(f.create(f"{base}/{'x' * 2048}")) == Error.BAD_ARGUMENTS
    assert zk.error(f.multi(*[f.check(base)] * 10_001)) == Error.BAD_ARGUMENTS
    assert zk.do(f.multi(*[f.check(base)] * 10_000)) == [None] * 10_000
    zk.do(f.set_data(base, bytes(1_000_000)))
    assert zk.error(f.multi_read(*[f.get_data(base)] * 34)) == Error.BAD_ARGUMENTS
    assert [len(data) for data, _ in zk.do(f.multi_read(*[f.get_data(base)] * 33))] == [10**6] * 33
