"""Random histories, replayed over snapshots that were taken while they went on."""

import posixpath
import random
from dataclasses import replace

import pytest

from moving import files
from moving.commands import move
from moving.files import Stored
from zookeeper.frames import OPEN, READ


class History:
    """A server's tree, with the log of what has been done to it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes = {"/": Stored(), "/t": Stored()}
        self.sessions = {}
        self.records = []
        self.zxid = 0

    def children(self, path):
        return [name for name in self.nodes if name != "/" and posixpath.dirname(name) == path]

    def change(self, path, **fields):
        self.nodes[path] = replace(self.nodes[path], **fields)
        return self.nodes[path]

    def remove(self, path):
        del self.nodes[path]
        self.change(posixpath.dirname(path), pzxid=self.zxid)

    def write(self, session):
        path = self.random.choice(list(self.nodes)[1:])
        node, child, zxid = self.nodes[path], f"{path}/{self.random.choice('abcde')}", self.zxid
        acl = (*OPEN, (READ, "digest", f"user:{zxid}"))
        choice = self.random.random()
        if choice < 0.6 and not node.owner and child not in self.nodes and len(child) < 11:
            owner = self.random.choice([0, 0, session])
            self.nodes[child] = Stored(None, acl, zxid, zxid, owner=owner, pzxid=zxid)
            creates = self.change(path, creates=node.creates + 1, pzxid=zxid).creates
            return files.create(child, creates, None, owner != 0, acl)
        if 0.6 < choice < 0.8 and path != "/t" and not self.children(path):
            self.remove(path)
            return files.delete(path)
        if 0.8 < choice < 0.9:
            return files.set_acl(path, acl, self.change(path, acl=acl,
                                                        aversion=node.aversion + 1).aversion)
        node = self.change(path, data=b"%d" % zxid, mzxid=zxid, version=node.version + 1)
        return files.set_data(path, node.data, node.version)

    def advance(self, count):
        for _ in range(count):
            self.zxid += 1
            session = self.random.choice([-self.zxid << 8, *self.sessions])
            choice = self.random.random()
            if session not in self.sessions:
                self.sessions[session] = 5000
                step = files.open_session(5000)
            elif choice < 0.15:
                paths = [path for path, node in self.nodes.items() if node.owner == session]
                list(map(self.remove, paths))
                del self.sessions[session]
                step = files.close_session(paths)
            elif choice < 0.2:
                step = files.multi(files.create("/t/never", 99), files.FAILURE)
            elif choice < 0.4:
                step = files.multi(*(self.write(session) for _ in range(3)))
            else:
                step = self.write(session)
            self.records.append(files.record(self.zxid, step, session))

    def fuzzy_walk(self, path, known_acls):
        """As ZooKeeper's: a node with the names of its children, and then each that is left."""
        self.advance(self.random.randrange(8))
        if node := self.nodes.get(path):
            children = self.children(path)
            yield path, node if node.acl in known_acls else replace(node, acl=None)
            for child in children:
                yield from self.fuzzy_walk(child, known_acls)


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_is_the_one_at_the_end_of_the_log(tmp_path, database, seed):
    history = History(seed)
    history.advance(200)
    name, sessions = f"snapshot.{history.zxid:x}", dict(history.sessions)
    walked = dict(history.fuzzy_walk("/", {node.acl for node in history.nodes.values()}))
    files.write(tmp_path, {name: files.snapshot(walked, sessions),
                           "log.1": files.log(history.records)})
    move("import", tmp_path, database)

    stored = database.sql("SELECT path, encode(data, 'escape'), czxid, mzxid, pzxid, version,"
                          " aversion, child_creates, lifetime, substring(acl FROM 'user:\\d+')"
                          " FROM snapshot_nodes WHERE path < '/z' ORDER BY path")
    assert stored == [
        (path, None if node.data is None else node.data.decode(), node.czxid, node.mzxid,
         node.pzxid, node.version, node.aversion, node.creates, node.owner,
         node.acl[1][2] if node.acl[1:] else None) for path, node in sorted(history.nodes.items())]
    assert database.sql("SELECT id, timeout_ms FROM snapshot_sessions ORDER BY id") == sorted(
        history.sessions.items())


def test_a_close_that_lists_no_paths_takes_only_what_the_session_owned_then(tmp_path, database):
    """As before 3.6. The snapshot has already seen /lock pass from session 5 to session 6."""
    nodes = {"/lock": Stored(owner=6, czxid=3, mzxid=3), "/other": Stored(owner=5)}
    files.write(tmp_path, {
        "snapshot.1": files.snapshot(nodes, {5: 9000, 6: 9000}),
        "log.2": files.log([files.record(2, files.close_session(), 5),
                            files.record(3, files.create("/lock", 3, ephemeral=True), 6)])})
    assert "left out" not in move("import", tmp_path, database).stderr
    assert database.sql("SELECT path FROM snapshot_nodes WHERE kind = 1") == [("/lock",)]
    assert database.sql("SELECT id FROM snapshot_sessions") == [(6,)]
