"""Three gateways on one PostgreSQL, with a proxy on every link."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Optional

from faults.history import Change, Tree
from faults.model import Commit, Log
from support.gateway import Gateway
from support.ports import HOST
from support.postgres import Database, Postgres
from support.proxy import Proxy
from support.trees import dump_tree
from support.waiting import eventually

GATEWAYS = 3
SNAP_COUNT = 300
TRIGGERS = Path(__file__).with_name("triggers.sql")


class Member:
    """A gateway with the proxies of its links."""

    def __init__(self, name: str, database: Database, folder: Path, binary: Path,
                 cleanup: ExitStack) -> None:
        self.name = name
        self.database_link = cleanup.enter_context(Proxy(database.postgres.port))
        self.gateway = Gateway(folder / f"{name}.log", ["--snap-count", SNAP_COUNT], database,
                               conninfo=database.conninfo(self.database_link.port), binary=binary)
        self.http_link = cleanup.enter_context(Proxy(self.gateway.port))
        self.zk_link = cleanup.enter_context(Proxy(self.gateway.zk_port))
        self.peer_link = cleanup.enter_context(Proxy(self.gateway.peer_port))
        self.peer_address = f"{HOST}:{self.peer_link.port}"
        self.gateway.flags += ["--peer-advertise", self.peer_address]
        cleanup.callback(self.gateway.kill_if_running)


class Cluster:
    def __init__(self, postgres: Postgres, folder: Path, binary: Path, cleanup: ExitStack) -> None:
        self.postgres = postgres
        self.database = postgres.new_database()
        self.members = [Member(f"gateway{number}", self.database, folder, binary, cleanup)
                        for number in range(1, GATEWAYS + 1)]
        for member in self.members:
            member.gateway.start()
        self.database.sql(TRIGGERS.read_text())

    def leader(self) -> Member:
        """The last to have taken the lease."""
        [(address,)] = self.database.sql("SELECT address FROM leader")
        return next((member for member in self.members if member.peer_address == address),
                    self.members[0])

    def final_trees(self) -> list[Tree]:
        """Once all sessions have lapsed: each gateway's tree, then one loaded after a kill."""
        first = self.members[0].gateway
        eventually(lambda: first.api.stats()["sessions"] == 0, "the sessions to expire")
        trees = [_tree(member.name, member.gateway) for member in self.members]
        first.restart(kill=True)
        return [*trees, _tree("a restarted gateway", first)]

    def read_log(self) -> Log:
        commits = self.database.sql("""
            SELECT first_zxid, last_zxid, last_zxid NOT IN (SELECT * FROM deposed_commits)
            FROM log ORDER BY last_zxid""")
        changes = self.database.sql("""
            SELECT zxid, op, coalesce(path, session), convert_from(value, 'UTF8')
            FROM (SELECT *, row_number() OVER () AS place FROM changes) AS numbered
            ORDER BY zxid, place""")
        return Log([Commit(*row) for row in commits], [Change(*row) for row in changes])


def _tree(name: str, gateway: Gateway) -> Tree:
    def read() -> Optional[Tree]:
        """None if the lease lapsed meanwhile, or a write that was long under way arrived."""
        with suppress(AssertionError):
            zxid = gateway.api.get("/v1/ping", expect=200).zxid
            nodes = dump_tree(gateway.api)
            if gateway.api.get("/v1/ping", expect=200).zxid == zxid:
                return Tree(name, zxid, nodes)
        return None

    return eventually(read, f"the tree of {name}")
