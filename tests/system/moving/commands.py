"""The two commands, and the reading of a whole tree for comparison."""

import posixpath
import re
from contextlib import closing
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any, NamedTuple, Optional

from support.gateway import run_pgkeeper
from support.postgres import Database
from zookeeper import frames as f
from zookeeper.raw import RawClient

OWNER = "ann:secret"
Done = CompletedProcess[str]


class Node(NamedTuple):
    data: Optional[bytes]
    stat: f.Stat
    acl: f.Acl


def move(command: str, folder: Path, database: Optional[Database], *flags: Any,
         status: int = 0) -> Done:
    place = ["--db", database.conninfo(), "--schema", database.schema] if database else []
    done = run_pgkeeper(command, "--zookeeper", str(folder), *place, *map(str, flags))
    assert done.returncode == status, done.stdout + done.stderr
    return done


def last_zxid(done: Done) -> int:
    found = re.search(r"The last zxid is (0x\w+) \((\d+)\)", done.stdout)
    assert found and int(found[1], 16) == int(found[2]), done.stdout
    return int(found[2])


def read_tree(port: int) -> dict[str, Node]:
    """As OWNER sees it."""
    tree = {}
    with closing(RawClient(port)) as client:
        client.greet()
        client.do(f.auth(OWNER))
        pending = ["/"]
        while pending:
            paths, pending = pending[:100], pending[100:]
            for path in paths:
                client.send(f.get_data(path), f.get_acl(path), f.get_children(path))
            values = [reply.value for reply in client.replies()]
            for path, (data, stat), (acl, _), names in zip(paths, *[iter(values)] * 3):
                tree[path] = Node(data, stat, acl)
                pending += [posixpath.join(path, name) for name in names]
        client.do(f.CLOSE)
    return tree
