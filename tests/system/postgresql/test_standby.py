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


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pooled"])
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


@pytest.mark.release_only
def test_backends_do_not_pile_up_while_the_standby_is_away(pair, start_proxy, start_gateway):
    database = pair.new_database()
    # As with rotating logins. This role cannot see what the login's backends wait for.
    pair.primary.sql(f"CREATE ROLE owner ROLE {database.schema};"
                     f"ALTER SCHEMA {database.schema} OWNER TO owner;"
                     f"ALTER ROLE {database.schema} SET role = owner")
    link = start_proxy(pair.primary.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(link.port))
    gateway.stop()

    with pair.standby_away():
        gateway.start(wait=False)
        eventually(lambda: pair.primary.sql(
            "SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep' "
            "AND query_start < now() - interval '1 s'"), "the first commit to have waited")
        waiting = pair.waiting_commits()
        for restarts in range(3):
            link.cut()
            eventually(lambda: gateway.log.count("waiting for a synchronous standby") > restarts)
            gateway.kill()
            gateway.start(wait=False)
        jobs = pair.primary.sql("SELECT split_part(application_name, ' ', 3) "
                                "FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
        assert set(waiting) <= set(pair.waiting_commits()) and len(jobs) == len(set(jobs))
    gateway.wait_ready()


def test_a_primary_that_lost_its_standby_to_a_promotion_is_left(pair, start_gateway):
    gateway = start_gateway(database=pair.new_database())
    gateway.api.post("/v1/nodes/kept", expect=201)
    pair.promote()
    pair.do_without_standby()

    until_served(gateway.api.put, "/v1/nodes/after")
    assert gateway.database.sql("SELECT DISTINCT path FROM changes ORDER BY 1") == [
        ("/after",), ("/kept",)]
