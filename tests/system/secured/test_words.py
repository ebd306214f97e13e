"""The four-letter words that list paths, on a site that only ACLs protect."""

import pytest

from zookeeper import frames as f
from zookeeper.frames import Error, Mode
from zookeeper.raw import word

MINE = [(f.ALL, "auth", "")]


@pytest.mark.parametrize("named", [False, True])
def test_acls_hide_paths_unless_the_word_is_named(start_gateway, connect, named):
    gateway = start_gateway("--lease-ms", 10_000, "--zk-words", "*" if named else "mntr")
    owner = connect(gateway)
    owner.do(f.auth("ann:secret"), f.create("/vault", acl=MINE),
             f.create("/vault/hidden", acl=MINE, mode=Mode.EPHEMERAL),
             f.create("/vault/shown", mode=Mode.EPHEMERAL),
             f.get_data("/vault/hidden", True), f.get_data("/vault/shown", True))
    for path in "/vault/hidden-too/far", "/absent/shown":
        assert owner.error(f.exists(path, True)) == Error.NO_NODE

    for text, paths in ("dump", 1), ("wchc", 2), ("wchp", 2):
        answer = word(gateway.zk_port, text)
        assert answer.count("/shown") == paths
        assert answer.count("/hidden") == (paths if named else 0)
        assert ("ACLs hide some paths" in answer) != named
