"""A commit counts once the synchronous standby has it, however the wait for that is ended."""

import subprocess

import pytest

from support import BINARY
from support.gateway import environment
from support.load import Writers, until_served
from support.waiting import PATIENCE_S, eventually, in_background

pytestmark = pytest.mark.concurrent


def end_wait(pair, job, how="cancel"):
    (pid,), *_ = eventually(lambda: pair.waiting_commits(job), f"the {job} to wait")
    pair.primary.sql(f"SELECT pg_{how}_backend(%s)", pid)


@pytest.mark.parametrize("how", ["cancel", "terminate"])
def test_a_write_whose_wait_is_ended_is_unknown_and_shown_to_nobody(pair, start_gateway, how):
    gateway = start_gateway("--lease-ms", 60_000, database=pair.new_database())
    zxid = gateway.api.post("/v1/nodes/kept", expect=201).zxid
    watch = in_background(gateway.client().get, f"/v1/watch/?recursive&after={zxid}&wait_ms=1000")
    pair.standby.stop()
    write = in_background(gateway.client().post, "/v1/nodes/unreplicated")
    eventually(lambda: gateway.api.get("/v1/stats?stale")["outstanding"])
    end_wait(pair, "commit", how)

    assert write.result().code == "outcome_unknown"
    assert gateway.api.get("/v1/nodes/unreplicated?stale").code == "no_node"
    assert "unreplicated" not in watch.result().text
    pair.primary.kill()
    pair.promote()
    pair.do_without_standby()
    assert until_served(gateway.api.get, "/v1/nodes/unreplicated").code == "no_node"
    gateway.api.get("/v1/nodes/kept", expect=200)


def test_no_cancelled_wait_counts_at_a_start_or_in_an_explicit_commit(pair, start_gateway):
    database = pair.new_database()
    gateway = start_gateway(database=database)
    gateway.stop()
    pair.standby.stop()

    gateway.start(wait=False)
    end_wait(pair, "%")
    gateway.wait_for_log("the wait for a synchronous standby was cancelled")
    gateway.kill()
    pair.primary.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                     "WHERE usename = %s", database.schema)

    with subprocess.Popen([BINARY, "restored", "--db", database.conninfo(), "--schema",
                           database.schema], env=environment(), stderr=subprocess.PIPE) as command:
        end_wait(pair, "restored")
        assert b"synchronous standby was cancelled" in command.communicate(timeout=PATIENCE_S)[1]
    assert command.returncode == 1


@pytest.mark.parametrize("pooled", [False], ids=["direct"])
def test_gateways_follow_a_switchover_and_a_failover(pair, start_pooler, start_gateway, pooled):
    database = pair.new_database()
    ports = [start_pooler(database, server.port).port for server in pair.servers if pooled]
    # The standby comes first, so its pooler's first and lasting impression is of a standby.
    gateways = [start_gateway("--snap-count", 50, database=database,
                              conninfo=database.conninfo(*reversed(ports))) for _ in range(2)]
    with Writers(*gateways, each=1) as writers:
        for change in (pair.switch_over, pair.fail_over):
            writers.wait_for(20)
            change()
        writers.wait_for(20)
    for gateway in gateways:
        writers.verify(gateway)
