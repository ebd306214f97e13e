#!/usr/bin/python3
"""Copies the values, ACLs and sequence counters of a ZooKeeper tree, or of a part, into pgkeeper.

`pgkeeper import` carries far more: use this only if ZooKeeper's files are out of reach.
Stop the tree's writers first. Ephemeral nodes and /zookeeper are left out. Where a server needs
credentials, put USER:PASSWORD in SOURCE_AUTH or TARGET_AUTH.
"""

import argparse
import os
import posixpath
import secrets
import sys
from collections import Counter
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from kazoo.client import KazooClient
from kazoo.exceptions import KazooException
from kazoo.handlers.threading import KazooTimeoutError
from kazoo.security import CREATOR_ALL_ACL, OPEN_ACL_UNSAFE

IN_FLIGHT = 500
PAIRS_A_MULTI = 200  # Fits a frame, however long the path.
STEPS_UNASKED = 1_000_000  # Of all counters together.


class Node(NamedTuple):
    path: str
    data: bytes
    acl: Any
    next_number: int  # What its next sequential child would get.


def next_number(stat: Any) -> int:
    """`cversion` counts creates and deletes of children, and sequential names count creates.

    So it turns negative when they are only half way to their end."""
    return int(stat.cversion + stat.numChildren) % 2 ** 32 // 2


def connect(hosts: str, auth_variable: str) -> KazooClient:
    client = KazooClient(hosts)
    try:
        client.start()
        if auth_variable in os.environ:
            client.add_auth("digest", os.environ[auth_variable])
    except (KazooException, KazooTimeoutError) as error:
        sys.exit(f"cannot connect to {hosts}: {error!r}")
    return client


def pipelined(action: str, paths: Sequence[str], start: Callable[[str], Any]) -> Iterator[Any]:
    for first in range(0, len(paths), IN_FLIGHT):
        for path, call in [(path, start(path)) for path in paths[first:first + IN_FLIGHT]]:
            try:
                yield call.get()
            except KazooException as error:
                sys.exit(f"cannot {action} {path}: {type(error).__name__}")


def read_tree(source: KazooClient, top: str) -> dict[str, Node]:
    """Parents come before their children."""
    nodes = {}
    level = [top]
    while level:
        below = []
        for path, (data, stat), (acl, _), names in zip(
                level, pipelined("read", level, source.get_async),
                pipelined("read", level, source.get_acls_async),
                pipelined("list", level, source.get_children_async)):
            if not stat.ephemeralOwner:
                nodes[path] = Node(path, data, acl, next_number(stat))
                below += [posixpath.join(path, name) for name in names]
        level = [path for path in below if path != "/zookeeper"]
    return nodes


def check_acl(node: Node) -> None:
    for scheme, name in (entry.id for entry in node.acl):
        if scheme not in ("world", "digest", "ip", "user", "sasl", "x509"):
            sys.exit(f"the ACL of {node.path} uses {scheme}, which pgkeeper does not have")
        if scheme == "digest" and name.endswith(":x"):
            sys.exit(f"the ACL of {node.path} is masked: SOURCE_AUTH needs ADMIN on it")


def choose_counters(nodes: dict[str, Node], options: argparse.Namespace) -> list[str]:
    """The nodes whose counters must go further than their children's creation takes them."""
    children = Counter(posixpath.dirname(path) for path in nodes if path != "/")
    steps = {path: node.next_number - children[path] for path, node in nodes.items()
             if node.next_number > children[path]}
    for path in options.reset_counter:
        if path not in nodes:
            sys.exit(f"--reset-counter: {path} is not among the nodes to copy")
        steps.pop(path, None)
    if sum(steps.values()) > STEPS_UNASKED and not options.all_counters:
        highest = "".join(f"  {path}: {count}\n" for path, count in Counter(steps).most_common(10))
        sys.exit(f"the counters of sequential names take {sum(steps.values())} steps, each a "
                 f"create and a delete. The most are for:\n{highest}Use pgkeeper import, wait for "
                 "them with --all-counters, or give up needless ones with --reset-counter PATH")
    return list(steps)


def advance_counter(target: KazooClient, node: Node, present: int) -> None:
    """Only creates move the counter of sequential names, so this creates and deletes."""
    scratch = posixpath.join(node.path, secrets.token_hex(8))
    for left in range(node.next_number - present, 0, -PAIRS_A_MULTI):
        multi = target.transaction()
        for _ in range(min(left, PAIRS_A_MULTI)):
            multi.create(scratch)
            multi.delete(scratch)
        if isinstance(result := multi.commit()[0], Exception):
            sys.exit(f"cannot advance the counter of {node.path}: {type(result).__name__}")


def write_tree(target: KazooClient, top: str, nodes: dict[str, Node], counted: list[str]) -> None:
    new = [path for path in nodes if path != "/"]
    tops = [path for path in new if path == top or posixpath.dirname(path) == top == "/"]
    for path, stat in zip(tops, pipelined("look for", tops, target.exists_async)):
        if stat:
            sys.exit(f"{path} exists in the target already")

    # A protected node is this program's alone until its children are there.
    target.add_auth("digest", f"copier:{secrets.token_hex(16)}")
    protected = [path for path, node in nodes.items() if node.acl != OPEN_ACL_UNSAFE]
    first_acls = dict.fromkeys(protected, CREATOR_ALL_ACL)
    target.ensure_path(posixpath.dirname(top))
    list(pipelined("create", new, lambda path: target.create_async(
        path, nodes[path].data, first_acls.get(path, OPEN_ACL_UNSAFE))))
    if top == "/" and nodes[top].data:
        target.set(top, nodes[top].data)

    for path, stat in zip(counted, pipelined("look at", counted, target.exists_async)):
        advance_counter(target, nodes[path], next_number(stat))
    list(pipelined("protect", protected, lambda path: target.set_acls_async(path, nodes[path].acl)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="ZooKeeper's connection string")
    parser.add_argument("target", help="the HOST:PORT of pgkeeper's --zk-listen")
    parser.add_argument("path", nargs="?", default="/")
    parser.add_argument("--all-counters", action="store_true", help=(
        f"carry the counters of sequential names even if that takes over {STEPS_UNASKED} steps"))
    parser.add_argument("--reset-counter", action="append", default=[], metavar="PATH", help=(
        "give up this node's counter, so that its sequential names repeat; may be given again"))
    options = parser.parse_args()

    source, target = connect(options.source, "SOURCE_AUTH"), connect(options.target, "TARGET_AUTH")
    top = posixpath.normpath("/" + options.path.strip("/"))
    source.sync(top)
    nodes = read_tree(source, top)
    for node in nodes.values():
        check_acl(node)
    write_tree(target, top, nodes, choose_counters(nodes, options))
    print(f"copied {len(nodes)} nodes")
    source.stop()
    target.stop()


if __name__ == "__main__":
    main()
