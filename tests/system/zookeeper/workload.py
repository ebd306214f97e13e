"""Random requests over a few paths, so that they often collide."""

import random
from typing import Callable

from zookeeper import frames as f
from zookeeper.frames import Acl, Mode, Request, Text, Watcher

CREDENTIALS = ["ann:a", "bob:b"]
_ACLS: list[Acl] = [
    [(f.ALL, "auth", ""), (f.READ, "world", "anyone")],
    [(f.ALL - f.WRITE, "world", "anyone"), (f.WRITE, "ip", "10.0.0.0/8")],
    [(f.ALL - f.CREATE, "ip", "127.0.0.1"), (f.ALL - f.CREATE, "ip", "127.0.0.1")],
    [(f.ALL - f.DELETE, "ip", "127.0.0.0/8"), (0, "digest", "eve:hash")],
    [(f.ALL, "nonsense", "x")],
    [],
]
_SECRET_ACLS: list[Acl] = [
    [(f.ALL, "auth", "")],
    [(f.ALL, "auth", ""), (f.ALL - f.READ, "world", "anyone")],
    [(f.ALL - f.READ - f.ADMIN, "world", "anyone")],
]
_BAD_ENDS = ["/", "//a", "/.", "/..", "/\0", "/\1", "/\ue000", "/ünï", "/..."]


class Workload:
    """ZooKeeper 3.8 asks for no READ permission in exists, or for the events of setWatches. So a
    workload has either those two, or `secrets`: nodes that not everybody may read."""

    def __init__(self, seed: int, base: str, secrets: bool) -> None:
        self.random = random.Random(seed)
        self.secrets = secrets
        self._base = base
        self._acls = _ACLS + _SECRET_ACLS * secrets

    def good_path(self) -> str:
        names = ["a", "a", "b", "b", "c", "s0000000001"]
        depth = self.random.choice([0, 1, 1, 1, 1, 2, 2, 2, 3])
        return "/".join([self._base, *self.random.choices(names, k=depth)])

    def path(self) -> str:
        return self.good_path() + (self.random.choice(_BAD_ENDS) if self._chance(0.04) else "")

    def child_path(self) -> str:
        """Never the base, which must stay, and stay open."""
        path = self.path()
        return self.child_path() if path == self._base else path

    def create(self) -> Request:
        mode = self.random.choices(list(Mode)[:4], [10, 3, 1, 1])[0]
        path = self.child_path()
        if mode >= Mode.SEQUENTIAL:
            path = self.good_path() + "/s"
        return f.create(path, self._data(), mode, self._acl())

    def write(self) -> Request:
        """One that may also stand in a multi."""
        return self._one_of(
            self.create, self.create,
            lambda: f.delete(self.child_path(), self._version()),
            lambda: f.delete(self.child_path()),
            lambda: f.set_data(self.path(), self._data(), self._version()))

    def multi(self) -> Request:
        def op() -> Request:
            return f.check(self.path(), self._version()) if self._chance(0.2) else self.write()

        return f.multi(*[op() for _ in range(self.random.choice([0, 1, 2, 2, 3, 5]))])

    def read(self, may_watch: bool) -> Request:
        path = self.path()
        watch = may_watch and self._chance(0.6)
        exists = f.get_data if self.secrets else f.exists
        return self._one_of(
            lambda: exists(path, watch), lambda: f.get_data(path, watch),
            lambda: f.get_children(path, watch), lambda: f.get_children2(path, watch),
            lambda: f.get_acl(path), lambda: f.count_descendants(path), lambda: f.sync(path),
            lambda: f.get_ephemerals(self.good_path()),
            lambda: f.multi_read(f.get_data(path), f.get_children(self.path())))

    def request(self, watching: str) -> Request:
        """A client keeps to one kind of watch: only from 3.9 on do the kinds share a path."""
        kind = self.random.choices(
            ["write", "read", "multi", "watch", "create2", "ttl"], [8, 8, 3, 2, 1, 0.3])[0]
        if kind == "read":
            return self.read(may_watch=watching == "once")
        if kind == "watch":
            return self._watch_request(watching)
        if kind == "create2":
            return f.create2(self.child_path(), self._data(), acl=self._acl())
        if kind == "ttl":
            return f.create_ttl(self.child_path(), 3_600_000)
        return self.multi() if kind == "multi" else self.write()

    def set_acl(self) -> Request:
        return f.set_acl(self.child_path(), self._acl(0.5), self._version())

    def _watch_request(self, watching: str) -> Request:
        path = self.good_path()
        if watching == "once":
            # No checkWatches: ZooKeeper 3.8 says yes to it if anyone at all watches the path.
            return f.remove_watches(
                path, self.random.choice([Watcher.CHILDREN, Watcher.DATA, Watcher.ANY]))
        if self._chance(0.3):
            return f.remove_watches(path, Watcher.ANY)
        return f.add_watch(path, recursive=watching == "recursive")

    def _one_of(self, *makers: Callable[[], Request]) -> Request:
        return self.random.choice(makers)()

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _data(self) -> Text:
        return self.random.choice([None, b"", self.random.randbytes(5), bytes(3000)])

    def _version(self) -> int:
        return self.random.choice([-1, -1, -1, -1, 0, 0, 1, 2, -2])

    def _acl(self, unusual: float = 0.15) -> Acl:
        return self.random.choice(self._acls) if self._chance(unusual) else f.OPEN
