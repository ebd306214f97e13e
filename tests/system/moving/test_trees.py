"""What an imported tree does here, where it may be put, and what an export says."""

import base64
import hashlib
import os
import pty
import shutil
import subprocess

import pytest

from moving import files
from moving.commands import last_zxid, move, read_tree
from moving.files import Stored
from support import BINARY
from support.gateway import run_pgkeeper
from support.processes import scratch_folder
from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.frames import Error, Mode

ZXID = (3_000_000 << 32) + 7  # Past what a double holds exactly.
LIKE_A_TTL = files.TTL + 0x10001  # A session of the server 255.
SESSIONS = {-5 << 56: 3_600_000, LIKE_A_TTL: 600_000, 7: 600_000, 8: 100}
CUSTOM = [*f.OPEN, (f.READ, "key", "a:b,c\nd"), (f.ALL, "x509", "CN=a\\,b:c")]
NODES = {
    "/negative": Stored(owner=-5 << 56), "/like-a-ttl": Stored(owner=LIKE_A_TTL),
    "/positive": Stored(owner=7), "/hasty": Stored(owner=8), "/abandoned": Stored(owner=9),
    "/ttl": Stored(owner=files.TTL + 500_000),
    "/ttl-of-3.5.3": Stored(owner=files.CONTAINER + 600_000),
    "/overdue": Stored(owner=files.TTL + 5000, mtime=1), "/unused": Stored(owner=files.CONTAINER),
    "/emptied": Stored(owner=files.CONTAINER, creates=1), "/custom": Stored(acl=CUSTOM),
    "/wrapped": Stored(version=-7, creates=-2 ** 31 + 5, mzxid=ZXID),
    "/limited": Stored(b"12"), "/zookeeper/quota/limited": Stored(),
    "/zookeeper/quota/limited/zookeeper_limits": Stored(
        b"count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2"),
    "/zookeeper/quota/limited/zookeeper_stats": Stored(b"count=0,bytes=0"),
}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, postgres, start_module_gateway):
    database = postgres.new_database()
    done = move("import", files.write_tree(tmp_path_factory.mktemp("site"), NODES, SESSIONS, ZXID),
                database)
    assert "/abandoned is left out" in done.stderr
    assert "/custom keeps an ACL entry that matches nobody here: key" in done.stderr
    return start_module_gateway("--lease-ms", 10_000, database=database)


@pytest.mark.parametrize("path", ["/negative", "/like-a-ttl", "/positive"])
def test_a_session_works_on_zookeepers_port_alone(gateway, api, dial, start_gateway, path):
    session = NODES[path].owner
    name, password = f"{session % 2 ** 64:016x}", files.password(session)
    assert api.get(f"/v1/nodes{path}")["stat"]["ephemeral_owner"] == name
    assert api.post("/v1/nodes/stolen?ephemeral", session=name + password.hex()).code == (
        "session_expired")
    assert dial(gateway).greet(session_id=session, password=password[::-1]).session_id == 0

    client = dial(start_gateway("--lease-ms", 10_000, database=gateway.database))
    grant = client.greet(timeout_ms=3_600_000, session_id=session, password=password,
                         last_zxid=ZXID)
    assert grant[:3] == (600_000, session, password)
    assert client.do(f.create2(f"{path}-2", mode=Mode.EPHEMERAL))[1].owner == session
    assert api.post("/v1/nodes/stolen?ephemeral", session=name + password.hex()).code == (
        "session_expired")
    api.delete(f"/v1/sessions/{name}", expect=200)
    api.get(f"/v1/nodes{path}", expect=404)


def test_lifetimes_go_on(api):
    assert api.get("/v1/nodes/ttl")["ttl_ms"] == 500_000
    assert api.get("/v1/nodes/ttl-of-3.5.3")["ttl_ms"] == 600_000
    for path in "/hasty", "/overdue", "/emptied", "/abandoned":
        eventually(lambda: api.get(f"/v1/nodes{path}").status == 404, f"{path} to go")
    assert api.get("/v1/nodes/unused")["container"]


def test_wrapped_counters_look_the_same_and_give_no_name_twice(gateway, connect):
    client = connect(gateway)
    stat = client.do(f.exists("/wrapped"))
    assert (stat.version, stat.cversion, stat.mzxid) == (-7, 10, ZXID)
    assert client.do(f.create("/wrapped/", mode=Mode.SEQUENTIAL)) == f"/wrapped/{2 ** 31 + 5}"
    assert client.do(f.set_data("/wrapped", "x", -7)).version == -6


def test_a_quota_holds_and_counts_what_came_with_it(gateway, connect):
    client = connect(gateway)
    client.do(f.create("/limited/one", "345"))
    assert client.error(f.create("/limited/two")) == Error.QUOTA_EXCEEDED
    usage, _ = client.do(f.get_data("/zookeeper/quota/limited/zookeeper_stats"))
    assert usage == b"count=2,bytes=5"


def test_a_tree_of_3_4_gets_the_config_node_and_keeps_any_acl(gateway, connect):
    client = connect(gateway)
    assert client.do(f.get_children("/zookeeper")) == ["config", "quota"]
    assert client.do(f.get_acl("/custom"))[0] == CUSTOM


def test_an_export_is_imported_unchanged_and_says_what_zookeeper_cannot_use(tmp_path, postgres,
                                                                            start_gateway, connect):
    database = postgres.new_database()
    lasting = {path: NODES[path] for path in "/custom /wrapped /ttl /unused /negative".split()}
    move("import", files.write_tree(tmp_path / "old", lasting, SESSIONS | {8: 600_000}, ZXID),
         database)
    gateway = start_gateway("--lease-ms", 10_000, database=database)
    connect(gateway).do(f.create("/staff", None, acl=[*f.OPEN, (f.ALL, "user", "ann")]),
                        f.create("/new", mode=Mode.EPHEMERAL))
    before = read_tree(gateway.zk_port)

    done = move("export", tmp_path / "new", database)
    for warning in ("a gateway holds the lease", "/staff keeps an ACL entry of the scheme user",
                    "/wrapped has a sequence counter past", "after their timeout: there are 1"):
        assert warning in done.stderr
    assert os.listdir(tmp_path / "new/version-2") == [f"snapshot.{last_zxid(done):x}"]
    for used in "new", "old/version-2":
        assert "is not empty" in move("export", tmp_path / used, database, status=1).stderr

    again = postgres.new_database()
    move("import", tmp_path / "new", again)
    second = start_gateway(database=again)
    assert read_tree(second.zk_port) == before
    assert second.api.get("/v1/nodes/ttl")["ttl_ms"] == 500_000
    assert second.api.get("/v1/nodes/unused")["container"]


def test_gateways_on_the_empty_tree_serve_the_imported_one(tmp_path, start_gateway):
    leader = start_gateway()
    follower = start_gateway(database=leader.database)
    leader.api.post("/v1/nodes/trial", expect=201)
    site = files.write_tree(tmp_path, {"/a": Stored(mzxid=ZXID)}, zxid=ZXID)
    for flags in [], ["--dry-run"]:
        done = move("import", site, leader.database, *flags, status=1)
        assert "is not empty, since it holds /trial" in done.stderr
    eventually(lambda: leader.api.delete("/v1/nodes/trial").status != 503, "the delete")

    move("import", site, leader.database)
    for gateway in leader, follower:
        eventually(lambda: gateway.api.get("/v1/nodes/a").status == 200, "the imported tree")
    written = eventually(lambda: (reply := follower.api.put(
        f"/v1/nodes/a?if_mzxid={ZXID}", "x")).status == 200 and reply)
    assert written.zxid == written["stat"]["mzxid"] == ZXID + 2

    place = ["--db", leader.database.conninfo(), "--schema", leader.database.schema]
    assert run_pgkeeper("restored", *place).returncode == 0
    assert leader.database.sql("SELECT zxid > %s FROM snapshot", ZXID + 2) == [(True,)]


def test_a_failure_while_writing_leaves_the_tree_empty(tmp_path, start_gateway, connect):
    gateway = start_gateway("--lease-ms", 10_000)
    gateway.database.sql("ALTER TABLE snapshot_nodes ADD CHECK (path <> '/z')")
    site = files.write_tree(tmp_path, {"/a": Stored(owner=7), "/z": Stored()}, {7: 9000})
    assert "check constraint" in move("import", site, gateway.database, status=1).stderr
    assert gateway.database.sql(
        "SELECT (SELECT count(*) FROM snapshot_nodes), (SELECT count(*) FROM snapshot_sessions),"
        " restored_zxid FROM leader") == [(4, 0, 0)]
    assert connect(gateway).error(f.exists("/a")) == Error.NO_NODE


def test_a_dry_run_makes_no_tree_and_shows_progress_on_a_terminal(tmp_path, database):
    site = files.write_tree(tmp_path, {"/a": Stored()})
    done = move("import", site, database, "--dry-run")
    assert done.stdout == "Would import 5 nodes and 0 sessions. The last zxid is 0x9 (9).\n"
    assert "%" not in done.stderr
    assert "there is no tree" in move("export", tmp_path / "new", database, status=1).stderr
    assert not (tmp_path / "new").exists()

    terminal, device = pty.openpty()
    subprocess.run([BINARY, "import", "--zookeeper", site, "--dry-run"], stderr=device, check=True)
    shown = os.read(terminal, 10_000)
    os.close(terminal)
    os.close(device)
    assert b"reading the snapshot: " in shown and b"%\r" in shown


@pytest.fixture
def private_folder():
    folder = scratch_folder()
    folder.chmod(0o755)
    yield folder / "tree"
    shutil.rmtree(folder)


def test_the_private_postgres_takes_an_import_and_gives_an_export(tmp_path, private_folder):
    site = files.write_tree(tmp_path / "old", {"/a": Stored()})
    place = ["--data-dir", private_folder]
    move("import", site, None, *place, "--dry-run")
    assert "no database" in move("export", tmp_path / "new", None, *place, status=1).stderr
    move("import", site, None, *place)
    assert move("export", tmp_path / "new", None, *place).stdout.startswith("Exported 5 nodes")


def test_a_digest_of_another_algorithm_matches_or_is_named(tmp_path, database, start_gateway,
                                                           connect):
    def owned_by(algorithm):
        hashed = base64.b64encode(hashlib.new(algorithm, b"ann:secret").digest()).decode()
        return Stored(acl=[(f.ALL, "digest", f"ann:{hashed}")])

    known = ["sha1", "sha256", "sha3_256"]
    site = files.write_tree(tmp_path, {f"/{name}": owned_by(name) for name in [*known, "sha512"]})
    [warning] = [line for line in move("import", site, database).stderr.splitlines()
                 if "matches nobody" in line]
    assert "/sha512" in warning and "digestAlg" in warning
    gateway = start_gateway(database=database)
    for credential, error in ("ann:secret", Error.OK), ("ann:wrong", Error.NO_AUTH):
        client = connect(gateway)
        client.do(f.auth(credential))
        assert {client.error(f.get_data(f"/{name}")) for name in known} == {error}
