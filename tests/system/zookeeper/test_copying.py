"""docs/examples/copy-from-zookeeper.py, from Apache ZooKeeper to pgkeeper."""

import os
import subprocess

import pytest

from moving import files
from support import REPOSITORY
from support.waiting import PATIENCE_S
from zookeeper import frames as f
from zookeeper.apache import ApacheZooKeeper
from zookeeper.frames import Error, Mode

pytestmark = pytest.mark.release_only
from_apache = pytest.mark.parametrize("server", ["apache"], indirect=True)
OWNER = "ann:secret"
GUARDED = [(f.READ + f.CREATE + f.ADMIN, "auth", ""), (f.READ, "ip", "127.0.0.1"),
           (f.WRITE, "sasl", "app")]


def copy(source, target, *arguments, **env):
    return subprocess.run(
        [REPOSITORY / "docs/examples/copy-from-zookeeper.py", source, target, *arguments],
        env={**os.environ, **env}, capture_output=True, text=True, timeout=PATIENCE_S)


def contents(client, path):
    names = client.do(f.get_children(path))
    return (client.do(f.get_data(path))[0], client.do(f.get_acl(path))[0],
            {name: contents(client, f"{path}/{name}") for name in names})


@from_apache
def test_values_acls_and_counters_arrive(server, gateway, connect, zk, base):
    queue = f"{base}/queue"
    zk.do(f.auth(OWNER), f.create(f"{base}/null", None), f.create(f"{base}/é", b"\0\xff" * 400_000),
          f.create(f"{base}/guarded", "x", acl=GUARDED), f.create(f"{base}/guarded/inner", "y"),
          f.create(queue), *[f.create(f"{queue}/n-", mode=Mode.SEQUENTIAL)] * 700,
          *[f.delete(f"{queue}/n-{n:010}") for n in range(690)],
          f.create(f"{base}/gone", mode=Mode.EPHEMERAL))
    done = copy(server.zk_address, gateway.zk_address, base + "/", SOURCE_AUTH=OWNER)
    assert (done.stdout, done.returncode) == ("copied 16 nodes\n", 0), done.stderr

    target = connect(gateway)
    target.do(f.auth(OWNER))
    zk.do(f.delete(f"{base}/gone"))
    assert contents(target, base) == contents(zk, base)
    assert target.do(f.create(f"{queue}/n-", mode=Mode.SEQUENTIAL)) == f"{queue}/n-0000000700"
    again = copy(server.zk_address, gateway.zk_address, base, SOURCE_AUTH=OWNER)
    assert (again.stderr, again.returncode) == (f"{base} exists in the target already\n", 1)


@from_apache
def test_a_whole_tree_is_copied_with_every_counter(server, start_gateway, connect, zk, base):
    zk.do(f.set_data(base, "top"), f.create(f"{base}/ids"), f.create(f"{base}/zookeeper"),
          f.create(f"{base}/ids/a"), f.delete(f"{base}/ids/a"))
    gateway = start_gateway()
    done = copy(server.zk_address + base, gateway.zk_address)
    assert done.stdout == "copied 2 nodes\n", done.stderr
    target = connect(gateway)
    assert target.do(f.get_data("/"))[0] == b"top"
    assert target.do(f.create("/ids/", mode=Mode.SEQUENTIAL)) == "/ids/0000000001"


@from_apache
@pytest.mark.parametrize("acl, complaint", [
    (GUARDED, "is masked"),
    ([(f.ALL, "auth", "")], "cannot read"),
])
def test_nothing_is_written_if_something_cannot_be_copied(server, gateway, connect, zk, base, acl,
                                                          complaint):
    zk.do(f.auth(OWNER), f.create(f"{base}/a", acl=acl))
    done = copy(server.zk_address, gateway.zk_address, base)
    assert done.returncode == 1 and complaint in done.stderr and f"{base}/a" in done.stderr
    assert connect(gateway).error(f.exists(base)) == Error.NO_NODE


def test_what_cannot_be_carried_in_reasonable_time_is_refused_by_path(tmp_path, gateway, connect):
    nodes = {"/site": files.Stored(creates=2), "/site/low": files.Stored(creates=450),
             "/site/high": files.Stored(creates=2_000_000_000),
             "/custom": files.Stored(acl=[*f.OPEN, (f.READ, "key", "1")])}
    with ApacheZooKeeper(files.write_tree(tmp_path, nodes)) as source:
        between = source.zk_address, gateway.zk_address
        assert "/custom uses key" in copy(*between, "/custom").stderr
        refused = copy(*between, "/site")
        assert refused.returncode == 1 and "/site/high: 2000000000" in refused.stderr
        assert "/sight is not among" in copy(*between, "/site", "--reset-counter=/sight").stderr
        done = copy(*between, "/site", "--reset-counter=/site/high")
    assert done.stdout == "copied 3 nodes\n", done.stderr
    assert connect(gateway).do(f.create("/site/low/", mode=Mode.SEQUENTIAL)).endswith("0000000450")
