"""Each limit: what reaches it is served, and what passes it is refused by name."""

import re
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from api.checks import Wire, assert_refused, head, node
from command.runs import Runner
from coordination.calls import MIB, await_stat, children, multi, put
from support import BINARY
from support.waiting import eventually, in_background

PATIENT = ("--lease-ms", 30_000)
# A sanitizer reserves terabytes, so its build cannot start under a cap.
SANITIZED = any(mark in BINARY.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))
MEMORY_CAP = [] if SANITIZED else ["prlimit", f"--data={640 * MIB}"]


@pytest.fixture(scope="module")
def gateway(start_module_gateway):
    return start_module_gateway(*PATIENT, "--max-client-memory", "256MiB", wrapper=MEMORY_CAP)


@pytest.fixture
def api(gateway):
    """Checking replies of this size against openapi.json would take most of the time."""
    with gateway.client(validate=False) as client:
        yield client


def create_many(api, parent, count, session=None, **fields):
    op = {"op": "create", "path": f"{parent}/", "sequential": True, **fields}
    for done in range(0, count, 10_000):
        multi(api, *[op] * min(count - done, 10_000), session=session, expect=200)


def test_a_value(api, root):
    api.put(f"/v1/nodes{root}", b"x" * MIB, expect=200)
    multi(api, {"op": "set", "path": root, "data": "y" * MIB}, expect=200)
    for reply in (api.put(f"/v1/nodes{root}", b"x" * (MIB + 1)),
                  api.put(f"/v1/nodes{root}", b"x" * (20 * MIB)),
                  api.put(f"/v1/nodes{root}", (b"x" * (MIB // 2) for _ in range(3))),
                  api.post(f"/v1/locks{root}", b"x" * (MIB + 1), session=api.open_session()),
                  multi(api, {"op": "set", "path": root, "data": "x" * (MIB + 1)})):
        assert_refused(reply, 413, "too_large", str(MIB))
    assert api.get(f"/v1/nodes{root}?raw").body == b"y" * MIB


@pytest.mark.parametrize("headers", [[f"Content-Length: {1 << 40}"],
                                     [f"Content-Length: {2 * MIB}", "Expect: 100-continue"]])
def test_a_value_that_is_only_announced(gateway, headers):
    with Wire(gateway) as wire:
        assert_refused(wire.ask(head("PUT /v1/nodes/a", *headers)), 413, "too_large", str(MIB))


def test_a_json_body(api):
    api.post("/v1/multi", '{"ops":[]}'.ljust(8 * MIB), expect=200)
    assert_refused(api.post("/v1/multi", '{"ops":[]}' + " " * 8 * MIB), 413, "too_large", "8 MiB")
    assert_refused(api.post("/v1/multi", '{"ops":[' + "0," * 4_000_000 + "0]}"), 413, "too_large",
                   "500000")


def test_the_longest_url_fits_with_every_byte_escaped(api, root):
    path = f"{root}/".ljust(2048, "x")
    escaped = "/".join("".join(f"%{byte:02X}" for byte in name.encode())
                       for name in path.split("/"))
    api.put(f"/v1/nodes{escaped}?parents", expect=201)
    page = api.get(f"/v1/nodes{escaped}?recursive&after={escaped}",
                   headers={"Cookie": "a=".ljust(1000, "b")}, expect=200)
    assert page["descendants"] == []


def test_a_path(api, root):
    room = 2048 - len(root) - 1
    path = f"{root}/{'é' * (room // 2)}{'x' * (room % 2)}"
    created = api.post(f"/v1/nodes{quote(path)}", expect=201)
    assert api.get(created.headers["Location"] + "/")["path"] == path
    assert len(api.post(f"/v1/nodes{root}/{'s' * (room - 10)}?sequential")["path"]) == 2048
    assert api.put(f"/v1/nodes{root}{'/d' * (room // 2)}?parents").status == 201
    api.post("/v1/snapshots", expect=200)
    for reply in (api.get(f"/v1/nodes{quote(path)}x"), api.put(f"/v1/nodes{quote(path)}x"),
                  api.post(f"/v1/nodes{root}/{'s' * (room - 9)}?sequential"),
                  multi(api, {"op": "create", "path": path + "x"})):
        assert_refused(reply, 413, "too_large", "2048")
    assert api.delete(f"/v1/nodes{root}?recursive")["deleted"] == 3 + room // 2


def test_the_ops_of_a_multi(api, root):
    op = {"op": "set", "path": root}
    assert len(multi(api, *[op] * 10_000)["results"]) == 10_000
    assert_refused(multi(api, *[op] * 10_001), 413, "too_large", "10000")
    assert node(api, root)["stat"]["version"] == 10_000


def test_a_transactions_parents(api, root):
    ops = [{"op": "create", "path": f"{root}/{n}{'/d' * 10}", "parents": True} for n in range(9091)]
    assert_refused(multi(api, *ops), 413, "too_large", "100000")
    assert children(api, root) == []


def test_a_transactions_reply_and_a_pages_bytes(api, root):
    for number in range(17):
        put(api, f"{root}/{number:02}", b"x" * MIB)
    get = {"op": "get", "path": f"{root}/00"}
    assert len(multi(api, *[get] * 31)["results"]) == 31
    assert_refused(multi(api, *[get] * 10_000), 413, "too_large", str(32 * MIB))
    page = node(api, f"{root}?recursive")
    assert (len(page["descendants"]), page["next"]) == (16, f"{root}/15")


@pytest.mark.release_only
def test_a_sessions_ephemerals_a_recursive_delete_and_a_pages_items(api, root):
    token = api.open_session()
    create_many(api, root, 100_000, token, ephemeral=True)
    assert_refused(api.post(f"/v1/nodes{root}/a?ephemeral", session=token), 413, "too_large",
                   "100000")
    assert_refused(api.delete(f"/v1/nodes{root}?recursive"), 413, "too_large", "100000")
    assert len(node(api, f"{root}?children")["children"]) == 10_000
    assert len(node(api, f"{root}?children&limit=100000")["children"]) == 100_000
    assert len(node(api, f"{root}?recursive")["descendants"]) == 1000
    assert api.delete("/v1/sessions/current", session=token)["deleted"] == 100_000


@pytest.mark.parametrize("target, limit", [
    ("nodes/?children&limit=100001", "100000"), ("history/?limit=100001", "100000"),
    ("watch/?wait_ms=600001", "600000")])
def test_a_parameter(api, target, limit):
    assert_refused(api.get(f"/v1/{target}"), 400, "bad_request", limit)


def test_uploads_that_stall_fill_a_bounded_room_and_small_requests_pass(gateway, api, root):
    def buffered():
        return int(api.get("/metrics").text.split("\npgkeeper_http_buffered_bytes ")[1].split()[0])

    put(api, root, b"x" * MIB)
    with ExitStack() as stack:
        wires = []
        for _ in range(100):
            wires.append(wire := stack.enter_context(Wire(gateway)))
            wire.socket.sendall(head("POST /v1/multi", f"Content-Length: {8 * MIB}"))
            wire.socket.sendall(b" " * (8 * MIB - 1))
        assert 240 * MIB < buffered() < 257 * MIB
        api.put(f"/v1/nodes{root}/small", "x", expect=201)
        # Which of them keep their room depends on whether the first have stalled by now.
        refusals = [reply for wire in wires if (reply := wire.ask(b" ")).status != 400]
        assert len(refusals) >= 100 - 256 // 8
        for reply in refusals:
            assert_refused(reply, 429, "throttled", "256 MiB")
    eventually(lambda: buffered() == 0, "the uploads to be dropped")
    assert len(api.get(f"/v1/nodes{root}?raw").body) == MIB


def test_connections(start_gateway):
    gateway = start_gateway("--max-connections", 3, wrapper=MEMORY_CAP)
    token = gateway.api.open_session()
    await_stat(gateway.api, "connections", 1)
    late = gateway.client()
    with Wire(gateway) as second, Wire(gateway) as third:
        assert [wire.ask(head("GET /v1/ping")).status for wire in (second, third)] == [200, 200]
        refused = late.get("/v1/nodes/")
        assert_refused(refused, 429, "throttled", "is 3", "--max-connections")
        assert refused.headers["Connection"] == "close"
        late.get("/readyz", expect=200)
        late.post("/v1/ping", session=token, expect=200)
    eventually(lambda: late.get("/v1/nodes/").status == 200, "a free place")


@pytest.mark.parametrize("flag, limit", [("--max-pending-writes", 3),
                                         ("--max-pending-bytes", 3 * MIB)])
def test_writes_waiting_for_a_commit(start_gateway, flag, limit):
    gateway = start_gateway(*PATIENT, flag, limit, wrapper=MEMORY_CAP)
    api = gateway.api
    token = api.open_session()
    with gateway.database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        waiting = [in_background(api.put, "/v1/nodes/a", b"x" * MIB) for _ in range(3)]
        await_stat(api, "outstanding", 3)
        refused = api.put("/v1/nodes/a")
        assert_refused(refused, 429, "throttled", str(limit))
        assert refused.headers["Retry-After"] == "1"
        api.post("/v1/ping", session=token, expect=200)
    assert sorted(write.result()["stat"]["version"] for write in waiting) == [0, 1, 2]
    assert api.put("/v1/nodes/a")["stat"]["version"] == 3


@pytest.mark.release_only
def test_idempotency_keys(start_gateway, tmp_path):
    def write(key):
        return gateway.api.put("/v1/nodes/a", headers={"Idempotency-Key": key})

    gateway = start_gateway(*PATIENT, wrapper=MEMORY_CAP)
    first = write("first")
    gateway.api.post("/v1/snapshots", expect=200)
    gateway.stop()
    # So many requests would take a minute, so the snapshot gets copies of the first one's.
    gateway.database.sql("""
        ALTER TABLE snapshot_idempotency_records SET UNLOGGED;
        INSERT INTO snapshot_idempotency_records
        SELECT int4send(n) || substr(key_hash, 5), fingerprint, zxid, time_ms, results
        FROM snapshot_idempotency_records, generate_series(1, 300000) n""")
    gateway.start()
    assert_refused(write("one more"), 429, "throttled", "no more room for this user")
    assert re.search(r"user_throttled_total\S* 1\n", gateway.api.get("/metrics").text)
    assert write("first").json == first.json
    gateway.api.put("/v1/nodes/a", expect=200)
    with closing(Runner(tmp_path, gateway.url)) as pgkeeper:
        run = pgkeeper.start("lock", "/lock", "--", "true")
        eventually(lambda: "no more room for this user" in run.errors, "the command to say why")
