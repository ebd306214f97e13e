"""What PostgreSQL committed, and the tree that follows from it at every zxid."""

import math
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple, Optional

from faults.history import OK, Change, Node, Step

NODE_OPS = ("create", "set", "delete")


class Commit(NamedTuple):
    first_zxid: int
    last_zxid: int
    by_leader: bool = True  # Its writer held the leader row as it committed.


class Tenure(NamedTuple):
    """The zxids from `first` to `last` are those at which a place in a lock's queue led it."""
    fence: int
    first: float
    last: float


class Log:
    def __init__(self, commits: list[Commit], changes: list[Change]) -> None:
        self.commits = commits
        self.changes = changes
        self.last_zxid = max((commit.last_zxid for commit in commits), default=0)
        self.zxids_of_value: dict[Optional[str], list[int]] = defaultdict(list)
        self._timelines: dict[str, list[tuple[int, Optional[Node]]]] = defaultdict(list)
        for change in changes:
            if change.op in NODE_OPS:
                self.zxids_of_value[change.value].append(change.zxid)
                self._timelines[change.path].append((change.zxid, self._after(change)))

    def node(self, path: str, zxid: int) -> Optional[Node]:
        timeline = self._timelines.get(path, [])
        count = bisect_right(timeline, zxid, key=lambda entry: entry[0])
        return timeline[count - 1][1] if count else None

    def tree(self, zxid: int) -> dict[str, Node]:
        return {path: node for path in self._timelines if (node := self.node(path, zxid))}

    def between(self, after: int, last: int) -> list[Change]:
        """The changes to nodes with zxids in (after, last]."""
        low, high = (bisect_right(self.changes, zxid, key=lambda change: change.zxid)
                     for zxid in (after, last))
        return [change for change in self.changes[low:high] if change.op in NODE_OPS]

    def next_op(self, path: str, after: int) -> Optional[str]:
        timeline = self._timelines.get(path, [])
        count = bisect_right(timeline, after, key=lambda entry: entry[0])
        if count == len(timeline):
            return None
        node = timeline[count][1]
        return "delete" if not node else "set" if node.version else "create"

    def outcome(self, steps: list[Step], zxid: int) -> str:
        """How the steps would end on the tree at `zxid`. No two of them change one node."""
        for step in steps:
            node = self.node(step.path, zxid)
            if step.op == "create":
                if node:
                    return "node_exists"
            elif not node:
                return "no_node"
            elif step.if_version not in (None, node.version):
                return "bad_version"
        return OK

    def tenures(self, lock: str) -> dict[str, Tenure]:
        """By the path of each place that the lock's queue has had."""
        tenures = {}
        free_from: float = 0
        for path, timeline in self._timelines.items():  # In order of creation.
            if path.rpartition("/")[0] == lock:
                created = timeline[0][0]
                deleted = math.inf if timeline[-1][1] else timeline[-1][0]
                tenures[path] = Tenure(created, max(created, free_from), deleted - 1)
                free_from = max(free_from, deleted)
        return tenures

    def _after(self, change: Change) -> Optional[Node]:
        if change.op == "delete":
            return None
        value, before = change.value or "", self.node(change.path, change.zxid)
        if change.op == "set" and before:
            return Node(value, before.version + 1, before.czxid, change.zxid)
        return Node(value, 0, change.zxid, change.zxid)
