"""What was acknowledged survives, and nothing is shown before it is committed."""

import random
import signal
from concurrent.futures import wait

import pytest

from support.load import Writers
from support.trees import dump_tree
from support.waiting import eventually, in_background, in_parallel

ALICE = ("alice", "secret")
PATIENT = ("--lease-ms", 20_000)


def build_varied_tree(api, top):
    """Every kind of node, value and counter. Returns the token of the session that owns some."""
    token = api.open_session()
    nodes = f"/v1/nodes{top}"
    api.post(f"{nodes}/deep/er/binary?parents", bytes(range(256)), expect=201)
    api.post(f"{nodes}/large", random.Random(1).randbytes(1 << 20), expect=201)
    api.post(f"{nodes}/caf%C3%A9%20'%22%5C%7B,%7D", "NULL", expect=201)
    api.post(f"{nodes}/ephemeral?ephemeral", session=token, expect=201)
    api.post(f"{nodes}/container?container", expect=201)
    api.post(f"{nodes}/ttl?ttl_ms=9000000", expect=201)
    for _ in range(3):
        last = api.post(f"{nodes}/deep/n-?sequential", expect=201)["path"]
    api.delete(f"/v1/nodes{last}", expect=200)
    api.post("/v1/multi", expect=200, json={"ops": [
        {"op": "create", "path": f"{top}/again", "data": "first"},
        {"op": "delete", "path": f"{top}/again"},
        {"op": "create", "path": f"{top}/again", "data": "second"},
        {"op": "set", "path": f"{top}/again", "data": ""},
        {"op": "create", "path": f"{top}/brief"},
        {"op": "delete", "path": f"{top}/brief"},
        {"op": "put", "path": "/", "data": top}]})
    api.put(f"/v1/acl{top}/again", json={"acl": [{"scheme": "auth", "id": "", "perms": "ra"}]},
            expect=200)
    return token


def test_a_restart_gives_the_same_tree_from_the_log_the_snapshot_or_both(start_gateway):
    gateway = start_gateway(auth=ALICE)
    api = gateway.api

    def state():
        sessions = api.get("/v1/sessions", expect=200)["sessions"]
        for session in sessions:
            session["ephemerals"].sort()
        return (dump_tree(api), api.get("/v1/acl/old/again", expect=200).json, sessions,
                api.get("/v1/ping").zxid, api.stats()["tree_id"])

    token = build_varied_tree(api, "/old")
    before = state()
    gateway.restart(kill=True)
    assert api.stats()["snapshot"]["zxid"] == 0
    assert state() == before

    api.post("/v1/snapshots", expect=200)
    build_varied_tree(api, "/new")
    api.delete("/v1/nodes/old/deep/er?recursive", expect=200)
    before = state()
    gateway.restart(kill=True)
    assert 0 < api.stats()["snapshot"]["zxid"] < api.stats()["zxid"]
    assert state() == before

    gateway.restart()
    assert api.stats()["snapshot"]["zxid"] == api.stats()["zxid"]
    assert state() == before
    assert api.post("/v1/nodes/old/deep/n-?sequential")["path"] == "/old/deep/n-0000000004"
    assert api.delete("/v1/sessions/current", session=token, expect=200)["deleted"] == 1
    assert api.get("/v1/nodes/old/again", auth=("alice", "wrong")).code == "no_auth"


@pytest.mark.concurrent
def test_kill_9_of_the_gateway_under_writes_and_snapshots(start_gateway):
    gateway = start_gateway("--snap-count", 20)
    with Writers(gateway, each=8) as writers:
        for _ in range(3):
            writers.wait_for(200)
            gateway.restart(kill=True)
        writers.wait_for()
    writers.verify(gateway)
    assert gateway.api.stats()["snapshot"]["zxid"] > 0
    assert gateway.database.sql("SELECT count(DISTINCT zxid) = max(zxid) FROM changes") == [(True,)]


@pytest.mark.concurrent
def test_kill_9_of_the_database_under_writes_and_snapshots(own_postgres, start_gateway):
    gateway = start_gateway("--snap-count", 20, database=own_postgres.new_database())
    with Writers(gateway, each=8) as writers:
        for _ in range(3):
            writers.wait_for(200)
            own_postgres.kill()
            own_postgres.start()
        writers.wait_for()
    writers.verify(gateway)
    gateway.restart()
    writers.verify(gateway)


@pytest.mark.concurrent
@pytest.mark.parametrize("committed", [True, False], ids=["reply lost", "statement lost"])
def test_a_connection_cut_in_mid_commit(database, start_proxy, start_gateway, committed):
    link = start_proxy(database.postgres.port)
    gateway = start_gateway(*PATIENT, database=database, conninfo=database.conninfo(link.port))
    api = gateway.api
    api.post("/v1/nodes/queue", expect=201)

    def enqueue():
        return api.post("/v1/nodes/queue/job-?sequential", headers={"Idempotency-Key": "once"})

    link.stall(requests=not committed)
    first = in_background(enqueue)
    eventually(lambda: api.get("/v1/stats?stale")["outstanding"] == 1)
    if committed:
        eventually(lambda: database.sql("SELECT FROM changes WHERE path LIKE '/queue/%'"))
    link.cut()
    link.heal()

    # The key lets the gateway settle it by itself.
    assert (first.result().status, first.result().zxid) == (201, 2)
    assert ("Idempotent-Replay" in first.result().headers) == committed
    retry = enqueue()
    assert (retry.status, retry.zxid, "Idempotent-Replay" in retry.headers) == (201, 2, True)
    assert api.get("/v1/nodes/queue?children")["children"] == ["job-0000000000"]


@pytest.mark.concurrent
def test_a_blocked_log_shows_nothing_early(start_gateway):
    gateway = start_gateway(*PATIENT)
    api = gateway.api
    with gateway.database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        watch = in_background(api.get, "/v1/watch/a?after=0")
        create = in_background(api.post, "/v1/nodes/a", "early")
        gateway.database.wait_until_blocked("commit")
        refusal = in_background(api.post, "/v1/nodes/a")
        check = in_background(api.post, "/v1/multi", json={"ops": [{"op": "check", "path": "/a"}]})

        for target in ("/v1/nodes/a", "/v1/nodes/a?stale"):
            assert api.get(target, expect=404).zxid == 0
        assert not wait([watch, create, refusal, check], timeout=0.3).done

    assert create.result().status == 201
    assert refusal.result().code == "node_exists"
    assert check.result().status == 200
    assert [event["data"] for event in watch.result()["events"]] == ["early"]


@pytest.mark.concurrent
def test_waiting_writes_to_one_node_share_commits_up_to_max_batch(start_gateway):
    gateway = start_gateway(*PATIENT, "--max-batch", 8)
    with gateway.database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        puts = [in_background(gateway.api.put, "/v1/nodes/counter") for _ in range(20)]
        eventually(lambda: gateway.api.stats()["outstanding"] == 20)

    assert sorted(put.result()["stat"]["version"] for put in puts) == list(range(20))
    sizes = [size for size, in gateway.database.sql(
        "SELECT last_zxid - first_zxid + 1 FROM log WHERE last_zxid > 0")]
    assert max(sizes) == gateway.api.stats()["log"]["largest_batch"] == 8
    assert len(sizes) <= 4


@pytest.mark.concurrent
def test_an_ephemeral_create_racing_its_sessions_close_leaves_nothing(api, root):
    for _ in range(25):
        token = api.open_session()
        calls = [("POST", f"/v1/nodes{root}/e-?ephemeral&sequential")] * 4
        calls.insert(2, ("DELETE", "/v1/sessions/current"))
        replies = in_parallel(lambda call: api.request(*call, session=token), calls)

        close = replies.pop(2)
        assert {reply.status for reply in replies} <= {201, 410}
        assert close["deleted"] == sum(reply.status == 201 for reply in replies)
        assert api.get(f"/v1/nodes{root}?children")["children"] == []


def test_a_close_takes_the_ephemerals_that_still_wait_for_their_commit(gateway, api, root):
    token = api.open_session()
    with gateway.database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        create = in_background(api.post, f"/v1/nodes{root}/e?ephemeral", session=token)
        gateway.database.wait_until_blocked("commit")
        close = in_background(api.delete, "/v1/sessions/current", session=token)
        eventually(lambda: api.stats()["outstanding"] == 2)
        late = in_background(api.post, f"/v1/nodes{root}/late?ephemeral", session=token)

    assert (create.result().status, close.result()["deleted"]) == (201, 1)
    assert late.result().code == "session_expired"
    assert api.get(f"/v1/nodes{root}?children")["children"] == []


def test_20000_ephemerals_closed_at_once_stay_gone(start_gateway):
    gateway = start_gateway()
    api = gateway.client(validate=False)
    token = api.open_session()
    api.post("/v1/nodes/e", expect=201)
    create = {"op": "create", "path": "/e/n-", "ephemeral": True, "sequential": True}
    for _ in range(4):
        api.post("/v1/multi", json={"ops": [create] * 5000}, session=token, expect=200)
    api.post("/v1/snapshots", expect=200)

    close = api.delete("/v1/sessions/current", session=token, expect=200)
    assert close["deleted"] == 20_000
    for kill in (True, False):
        gateway.restart(kill)
        stat = api.get("/v1/nodes/e")["stat"]
        assert (stat["num_children"], stat["cversion"], stat["pzxid"]) == (0, 40_000, close.zxid)
        assert api.post("/v1/ping", session=token).code == "session_expired"


def test_a_restart_gives_each_session_a_full_timeout_and_then_ends_it(start_gateway):
    gateway = start_gateway()
    token = gateway.api.open_session(2000)
    gateway.api.post("/v1/nodes/e?ephemeral", session=token, expect=201)
    gateway.restart(kill=True)

    assert gateway.api.get("/v1/nodes/e").status == 200
    eventually(lambda: gateway.api.get("/v1/nodes/e").status == 404, "the session to expire")


@pytest.mark.parametrize("damage, zxid", [
    ("UPDATE log SET data = ARRAY['forged'::bytea] WHERE last_zxid = 13", 13),
    ("UPDATE log SET paths = '{/other}' WHERE last_zxid = 15", 15),
    ("UPDATE log SET details = substr(details, 1, 3) WHERE last_zxid = 13", 13),
    ("UPDATE log SET times = '{}' WHERE last_zxid = 13", 13),
    ("DELETE FROM log WHERE last_zxid = 13", 13),
    ("DELETE FROM log WHERE last_zxid = 1", 1),
], ids=["value", "last row", "details cut short", "array emptied", "hole", "first row missing"])
def test_a_damaged_log_stops_the_start_and_names_the_zxid(start_gateway, damage, zxid):
    gateway = start_gateway()
    for number in range(15):
        gateway.api.put("/v1/nodes/a", str(number))
    gateway.kill()
    gateway.database.sql(damage)
    rows = gateway.database.sql("SELECT log::text FROM log ORDER BY last_zxid")

    gateway.start(wait=False)
    assert gateway.wait_for_exit() == 1
    gateway.wait_for_log(rf"(ERROR|CRITICAL).*zxid {zxid}\b")
    assert gateway.database.sql("SELECT log::text FROM log ORDER BY last_zxid") == rows


def test_a_newer_format_is_refused(start_gateway):
    gateway = start_gateway()
    gateway.stop()
    gateway.database.sql("UPDATE tree SET format = 99")

    gateway.start(wait=False)
    assert gateway.wait_for_exit() == 1
    gateway.wait_for_log(r"format 99\b")


@pytest.mark.concurrent
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_the_writes_and_hands_back_the_lease(start_gateway, how):
    gateway = start_gateway(*PATIENT, "--max-batch", 2)
    api, database = gateway.api, gateway.database
    stream = api.stream("/v1/watch/other")
    with database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        creates = [in_background(api.post, f"/v1/nodes/n{number}") for number in range(6)]
        eventually(lambda: api.stats()["outstanding"] == 6)
        gateway.signal(how)
        eventually(lambda: gateway.readiness() != 200, "the gateway to refuse new work")

    assert [create.result().status for create in creates] == [201] * 6
    assert gateway.wait_for_exit() == 0
    with stream:
        assert all(message.data is None or message.event == "error" for message in stream)
    assert database.sql("SELECT lease_ms, zxid FROM leader, snapshot") == [(0, 6)]
