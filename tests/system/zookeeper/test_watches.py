"""One-shot, persistent and recursive watches, and their order among replies."""

import pytest

from zookeeper import frames as f
from zookeeper.frames import Change, Error, Watcher
from zookeeper.raw import Event

like_apache = pytest.mark.usefixtures("like_apache")
CREATED, DELETED, DATA, CHILDREN = Change
WRITE_ONLY = [(f.ALL - f.READ, "world", "anyone")]


@like_apache
def test_one_shot_watches_fire_once(zk, base):
    path = f"{base}/a"
    assert zk.error(f.exists(path, True)) == Error.NO_NODE
    assert zk.error(f.get_data(f"{base}/b", True)) == Error.NO_NODE
    zk.do(f.get_children(base, True), f.create(path), f.create(f"{base}/b"), f.set_data(path))
    assert zk.events() == [(CREATED, path), (CHILDREN, base)]
    zk.do(f.get_data(path, True), f.get_children(path, True), f.set_acl(path, f.OPEN),
          f.delete(path))
    assert zk.events() == [(DELETED, path)]


@like_apache
def test_an_event_follows_the_reply_that_set_it_and_precedes_the_writes_reply(zk, base):
    zk.send(*[f.get_data(base, True), f.set_data(base)] * 200)
    assert [isinstance(item, Event) for item in zk.read_all()] == [False, True, False] * 200


def test_an_event_has_the_zxid_of_its_change(zk, base):
    stat = zk.do(f.exists(base, True), f.set_data(base))
    assert zk.event_zxid == stat.mzxid


@like_apache
def test_persistent_and_recursive_watches_last(connect, server, zk, base):
    node, child = f"{base}/a", f"{base}/a/b"
    recursive = connect(server)
    assert zk.do(f.add_watch(node)) == recursive.do(f.add_watch(node, recursive=True)) == 0
    for _ in range(2):
        zk.do(f.create(node), f.create(child), f.set_data(child), f.delete(child), f.delete(node))
        assert zk.events() == [(CREATED, node), (CHILDREN, node), (CHILDREN, node), (DELETED, node)]
        assert recursive.events() == [(CREATED, node), (CREATED, child), (DATA, child),
                                      (DELETED, child), (DELETED, node)]


def test_every_kind_coexists_on_a_path_and_gives_one_event(zk, base):
    zk.do(f.add_watch(base), f.add_watch(base, recursive=True), f.get_data(base, True))
    for kind, left in ((Watcher.PERSISTENT, 1), (Watcher.RECURSIVE, 0)):
        zk.do(f.set_data(base))
        assert zk.events() == [(DATA, base)]
        assert zk.error(f.check_watches(base, Watcher.DATA)) == Error.NO_WATCHER
        zk.do(f.remove_watches(base, kind), f.set_data(base))
        assert zk.events() == [(DATA, base)] * left


@like_apache
def test_checking_and_removing(zk, base):
    zk.do(f.get_data(base, True), f.get_children(base, True), f.check_watches(base, Watcher.DATA),
          f.remove_watches(base, Watcher.DATA))
    assert zk.error(f.remove_watches(base, Watcher.DATA)) == Error.NO_WATCHER
    assert zk.error(f.check_watches("/nowhere", Watcher.ANY)) == Error.NO_WATCHER
    assert zk.error(f.check_watches(base, 9)) == Error.MARSHALLING
    zk.do(f.set_data(base), f.create(f"{base}/a"))
    assert zk.events() == [(CHILDREN, base)]


def test_checking_finds_only_a_connections_own_watches(connect, server, zk, base):
    connect(server).do(f.get_data(base, True))
    assert zk.error(f.check_watches(base, Watcher.ANY)) == Error.NO_WATCHER


def test_events_need_read_permission(zk, base):
    hidden = f"{base}/hidden"
    assert zk.error(f.exists(hidden, True)) == Error.NO_NODE
    zk.do(f.add_watch(base, recursive=True), f.create(hidden, acl=WRITE_ONLY), f.set_data(hidden),
          f.create(f"{hidden}/open"))
    assert zk.events() == [(CREATED, f"{hidden}/open")]
    assert zk.error(f.exists(hidden, True)) == Error.NO_AUTH
    assert zk.error(f.check_watches(hidden, Watcher.DATA)) == Error.NO_WATCHER


@like_apache
def test_set_watches_fires_what_was_missed_and_sets_the_rest(dial, server, zk, base):
    same, changed, gone, born, unborn = (f"{base}/{name}" for name in "abcde")
    zk.do(f.create(same), f.create(changed), f.create(gone))
    seen = zk.last_zxid
    zk.do(f.set_data(changed), f.delete(gone), f.create(born))
    again = dial(server)
    again.resume(zk)
    again.send(f.set_watches(seen, [same, changed, gone], [born, unborn], [base, same]))
    assert again.read_all()[:-1] == [(DATA, changed), (DELETED, gone), (CREATED, born),
                                     (CHILDREN, base)]
    again.do(f.set_data(changed), f.set_data(same), f.create(unborn), f.create(f"{same}/x"))
    assert again.events() == [(DATA, same), (CREATED, unborn), (CHILDREN, same)]


@like_apache
def test_set_watches2_restores_lasting_watches_without_catching_up(zk, base):
    one, two = f"{base}/one", f"{base}/two"
    zk.do(f.create(one), f.set_watches(0, [], [], [], [one], [two]), f.set_watches(0, [], [], []),
          f.set_data(one), f.set_data(one), f.create(two), f.create(f"{two}/x"))
    assert zk.events() == [(DATA, one), (DATA, one), (CREATED, two), (CREATED, f"{two}/x")]


@like_apache
def test_set_watches_takes_more_paths_than_a_multi_takes_ops(zk, base):
    paths = [f"{base}/{n}" for n in range(15_000)]
    zk.do(f.set_watches(zk.last_zxid, [], paths, []), f.create(paths[-1]))
    assert zk.events() == [(CREATED, paths[-1])]
