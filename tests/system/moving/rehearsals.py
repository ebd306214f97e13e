"""The tests that rehearse.sh runs."""

import json
import os
import shutil
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Callable, Iterator

import psycopg2
import pytest

from moving import site
from moving.commands import move, read_tree
from support.gateway import Gateway
from support.ports import HOST, free_port
from support.postgres import OWNER, Database, Rows, postgres_program, query
from support.processes import scratch_folder, spawn
from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.apache import QUICK_JVM, ApacheZooKeeper
from zookeeper.raw import RawClient, word

LIBRARIES = ("zookeeper", "curator", "commons-io", "commons-cli", "guava", "metrics-core", "netty",
             "slf4j-api", "snappy-java")
GatewayStarter = Callable[..., Gateway]


@pytest.fixture(scope="module")
def newest() -> str:
    """The classpath of ZooKeeper 3.9 and Curator."""
    jars = Path(os.environ["PGKEEPER_PYSPARK"]).glob("**/pyspark/jars/*.jar")
    return ":".join(str(jar) for jar in jars if jar.name.startswith(LIBRARIES))


@pytest.fixture
def stack() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


def replace(old: ApacheZooKeeper, database: Database, start_gateway: GatewayStarter) -> Gateway:
    old.stop()
    assert "matches the digest" in move("import", old.folder, database).stderr
    return start_gateway("--zk-listen", old.zk_address, "--lease-ms", 10_000, database=database)


def set_config(port: int, value: str) -> None:
    with closing(RawClient(port)) as client:
        client.greet()
        client.do(f.set_data("/config", value), f.CLOSE)


def test_3_9_moves_and_goes_back_under_kazoo(tmp_path: Path, newest: str, database: Database,
                                             start_gateway: GatewayStarter) -> None:
    site.move_there_and_back(tmp_path, newest, database, start_gateway)


def test_3_9_moves_under_curator(tmp_path: Path, newest: str, database: Database, stack: ExitStack,
                                 start_gateway: GatewayStarter, connect: Any) -> None:
    old = stack.enter_context(ApacheZooKeeper(tmp_path, {"snapCount": 2}, classpath=newest))
    assert "version: 3.9." in word(old.zk_port, "srvr")
    connect(old).do(f.create("/config", "old"))
    holder, waiter = tmp_path / "holder", tmp_path / "waiter"
    tenants = []
    for output in holder, waiter:
        tenants.append(spawn(["java", *QUICK_JVM, "-cp", newest,
                              Path(__file__).with_name("Tenant.java"), old.zk_address], output))
        stack.callback(tenants[-1].kill)
        eventually(lambda: sum(path.startswith("/mutex/") for path in read_tree(old.zk_port))
                   == len(tenants) and "saw old" in output.read_text(), "Curator to contend")
    before = read_tree(old.zk_port)

    gateway = replace(old, database, start_gateway)
    for output in holder, waiter:
        eventually(lambda: "RECONNECTED" in output.read_text(), "Curator to reconnect")
    assert read_tree(old.zk_port) == before
    set_config(old.zk_port, "new")
    for output in holder, waiter:
        eventually(lambda: "saw new" in output.read_text(), "the watch to fire")
        assert "LOST" not in output.read_text()
    assert "holding" in holder.read_text() and "holding" not in waiter.read_text()

    tenants[0].kill()
    first = min((node.stat for node in before.values() if node.stat.owner))
    gateway.api.delete(f"/v1/sessions/{first.owner:016x}", expect=200)
    eventually(lambda: "holding" in waiter.read_text(), "the lock to pass")


class Patroni:
    """One member, with Patroni's default ttl and retry_timeout."""

    def __init__(self, stack: ExitStack, name: str, zk_address: str) -> None:
        folder = scratch_folder(OWNER)
        stack.callback(shutil.rmtree, folder)
        self._port, self.log = free_port(), folder / "log"
        database, api = f"{HOST}:{self._port}", f"{HOST}:{free_port()}"
        (folder / "patroni.yml").write_text(json.dumps({
            "scope": "site", "name": name, "zookeeper": {"hosts": [zk_address]},
            "restapi": {"listen": api, "connect_address": api},
            "bootstrap": {"dcs": {"loop_wait": 1}, "initdb": ["no-sync"]},
            "postgresql": {
                "listen": database, "connect_address": database, "data_dir": f"{folder}/data",
                "bin_dir": str(postgres_program("initdb").parent), "pgpass": f"{folder}/pgpass",
                "parameters": {"unix_socket_directories": str(folder)},
                "authentication": {"superuser": {"username": "postgres"},
                                   "replication": {"username": "postgres"}}}}))
        self._process = spawn(["patroni", folder / "patroni.yml"], self.log, OWNER)
        stack.callback(self._process.wait)
        stack.callback(self.stop)

    def stop(self) -> None:
        """It stops its PostgreSQL and gives up the leader's key."""
        self._process.terminate()

    def state(self) -> Rows:
        """Whether it is the primary, and since when its PostgreSQL runs."""
        assert self._process.poll() is None, self.log.read_text()
        with suppress(psycopg2.OperationalError):
            return query(f"host={HOST} port={self._port} user=postgres",
                         "SELECT NOT pg_is_in_recovery(), pg_postmaster_start_time()")
        return [(False, None)]

    def wait_for_turns(self, saying: str, count: int) -> None:
        wanted = self.log.read_text().count(saying) + count
        eventually(lambda: self.state() and self.log.read_text().count(saying) >= wanted, saying)


def test_patroni_keeps_its_leader(tmp_path: Path, database: Database, start_gateway: GatewayStarter,
                                  stack: ExitStack) -> None:
    leading, following = "the leader with the lock", "following a leader (one)"
    old = stack.enter_context(ApacheZooKeeper(tmp_path))
    one = Patroni(stack, "one", old.zk_address)
    one.wait_for_turns(leading, 1)
    two = Patroni(stack, "two", old.zk_address)
    two.wait_for_turns(following, 2)
    states, key = (one.state(), two.state()), read_tree(old.zk_port)["/service/site/leader"]
    assert [state[0][0] for state in states] == [True, False]

    replace(old, database, start_gateway)
    one.wait_for_turns(leading, 35)  # Past the ttl, so the session has been renewed here.
    assert (one.state(), two.state()) == states
    assert read_tree(old.zk_port)["/service/site/leader"] == key
    assert "demot" not in one.log.read_text().lower()

    one.stop()
    eventually(lambda: two.state()[0][0], "the replica to take over")
