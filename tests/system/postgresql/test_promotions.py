"""Promotions of standbys that have every commit, and of ones that lag, with no operator."""

import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from support.gateway import run_pgkeeper
from support.load import LockHolder, Writers, attempt, until_served
from support.losses import (assert_nothing_lost, assert_recovered, await_recovery,
                            write_what_is_kept, write_what_is_lost)
from support.ports import HOST
from support.postgres import Database, postgres_program, run_as_owner
from support.waiting import eventually

pytestmark = pytest.mark.concurrent_long


class Site:
    """A primary, its standbys `s1` and so on, and gateways that are given all of them."""

    def __init__(self, primary, start_gateway, stack, standbys, synchronous):
        self.primary = primary
        self.database = primary.new_database()
        primary.configure("wal_keep_size", "256MB")
        primary.configure("wal_retrieve_retry_interval", "50ms")
        self.standbys = [stack.enter_context(primary.new_copy()) for _ in range(standbys)]
        for number, standby in enumerate(self.standbys, 1):
            standby.follow(primary, f"s{number}")
        eventually(lambda: len(primary.sql("SELECT FROM pg_stat_replication "
                                           "WHERE state = 'streaming'")) == standbys)
        primary.configure("synchronous_standby_names", synchronous)
        self._start_gateway = start_gateway

    def start_gateway(self, *flags, servers=None, wait=True):
        ports = [server.port for server in servers or [self.primary, *self.standbys]]
        return self._start_gateway(*flags, database=self.database, wait=wait,
                                   conninfo=self.database.conninfo(*ports))

    def cut_off(self, standby):
        """It keeps what has been committed so far, and gets no more."""
        [(position,)] = self.primary.sql("SELECT pg_current_wal_flush_lsn()")
        eventually(lambda: standby.sql("SELECT pg_last_wal_replay_lsn() >= %s", position)[0][0])
        standby.configure("primary_conninfo", "")
        eventually(lambda: not standby.sql("SELECT FROM pg_stat_wal_receiver"))

    def lose_a_lock(self, gateway, standby):
        token = write_what_is_kept(gateway)
        self.cut_off(standby)
        return write_what_is_lost(gateway, token)


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def site(own_postgres, servers, start_gateway):
    return lambda standbys=1, synchronous="": Site(own_postgres, start_gateway, servers, standbys,
                                                   synchronous)


def durability(gateway):
    shown = gateway.api.stats()["durability"]
    return shown["synchronous"], shown["every_standby_confirms"]


@pytest.mark.concurrent
def test_a_leader_that_outlives_an_asynchronous_failover_loses_nothing(site):
    site = site()
    gateways = [site.start_gateway("--snap-count", 50) for _ in range(3)]
    with LockHolder(*gateways) as other, Writers(*gateways, each=1) as writers:
        holder = site.lose_a_lock(gateways[1], site.standbys[0])
        writers.wait_for(100)
        site.primary.kill()
        site.standbys[0].promote()
        assert_nothing_lost(gateways, holder)
        other.verify(gateways[0])
        writers.wait_for()
    assert "has committed them again" in gateways[0].log
    for gateway in gateways:
        gateway.restart(kill=True)
    writers.verify(gateways[0])


@pytest.mark.parametrize("synchronous, standbys, survivors", [
    ("", 1, 0), ("", 1, 1), ("s1, s2", 2, 0), ("s1", 2, 0)])
def test_without_the_leader_a_standby_that_lagged_is_recovered_from(site, synchronous, standbys,
                                                                    survivors):
    site = site(standbys, synchronous)
    leader, *followers = (site.start_gateway() for _ in range(1 + survivors))
    holder = site.lose_a_lock(leader, site.standbys[-1])
    site.primary.freeze()
    leader.kill()
    site.primary.kill()
    site.standbys[-1].promote()
    assert_recovered(followers or [site.start_gateway()], holder, "promotion")


@pytest.mark.parametrize("other",
                         ["follower", "stranger", "after a clock's jump", "after restored"])
def test_a_leader_keeps_the_writes_but_not_the_locks_if_another_may_have_led(site, other):
    site = site()
    leader = site.start_gateway()
    follower = other == "follower" and site.start_gateway()
    holder = site.lose_a_lock(leader, site.standbys[0])
    leader.freeze()
    if other == "after a clock's jump":
        site.database.sql("UPDATE leader SET beat_time = now() - interval '3 min'")
    if other == "after restored":
        run_pgkeeper("restored", "--now", "--schema", site.database.schema, "--db",
                     site.database.conninfo()).check_returncode()
    follower = follower or site.start_gateway()
    rival = until_served(follower.api.post, "/v1/sessions")["token"]
    fence = follower.api.post("/v1/locks/other", session=rival, expect=200)["fence"]
    site.primary.kill()
    follower.kill()
    site.standbys[0].promote()
    leader.thaw()

    await_recovery(leader, fence)
    leader.api.get("/v1/nodes/lost", expect=200)
    assert leader.api.post("/v1/ping", session=holder.token).code == "session_expired"
    assert leader.api.post("/v1/locks/other", session=leader.api.open_session()).code == "lock_busy"


def test_a_takeover_that_hung_with_the_primary_costs_no_session(site):
    site = site()
    gateways = [site.start_gateway() for _ in range(2)]
    holder = site.lose_a_lock(gateways[0], site.standbys[0])
    site.database.sql("CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$"
                      " BEGIN PERFORM pg_sleep(60); RETURN NEW; END $$;"
                      "CREATE TRIGGER hang BEFORE UPDATE OF holder ON leader"
                      " FOR EACH STATEMENT EXECUTE FUNCTION hang()")
    gateways[0].freeze()
    eventually(lambda: site.primary.sql("SELECT FROM pg_stat_activity "
                                        "WHERE wait_event = 'PgSleep'"))
    site.primary.kill()
    gateways[0].thaw()
    site.standbys[0].promote()
    assert_nothing_lost(gateways, holder)


@pytest.fixture
def silent_address():
    """The kernel answers no call to a listener whose queue is full."""
    with socket.create_server((HOST, 0), backlog=0) as listener:
        with socket.create_connection(listener.getsockname()):
            yield f"{HOST}:{listener.getsockname()[1]}"


def test_only_a_stranger_waits_for_a_leader_whose_machine_is_silent(site, silent_address):
    site = site()

    def lose_machine_of(leader):
        leader.freeze()
        site.database.sql("UPDATE leader SET address = %s", silent_address)
        leader.kill()

    leader, follower = site.start_gateway(), site.start_gateway()
    eventually(lambda: site.database.sql("SELECT FROM leader WHERE cardinality(roll) = 1"))
    lose_machine_of(leader)
    follower.wait_for_log("leading from")
    assert "two minutes" not in follower.log

    lose_machine_of(follower)
    stranger = site.start_gateway(wait=False)
    stranger.wait_for_log("free only two minutes after its last beat")
    assert stranger.readiness() == 503
    site.database.sql("UPDATE leader SET beat_time = now() - interval '121 s'")
    stranger.wait_ready()

    # A machine that refuses the knock shows that the leader has ended.
    stranger.kill()
    last = site.start_gateway()
    assert "two minutes" not in last.log

    # But this machine's refusal says nothing of another machine's loopback address.
    last.kill()
    site.database.sql("UPDATE leader SET machine = 'another'")
    site.start_gateway(wait=False).wait_for_log("two minutes")


def test_a_base_backup_is_no_standby(own_postgres, start_gateway, tmp_path):
    database = start_gateway(database=own_postgres.new_database()).database
    backup = subprocess.Popen([postgres_program("pg_basebackup"), "-d", own_postgres.superuser,
                               "-D", tmp_path / "backup", "-c", "fast", "--max-rate=32k"])
    try:
        eventually(lambda: len(own_postgres.sql("SELECT FROM pg_stat_replication")) == 2)
        assert database.sql("SELECT has_standby()") == [(False,)]
    finally:
        for process in (*psutil.Process(backup.pid).children(), backup):
            process.kill()
        backup.wait()
    own_postgres.sql("SELECT pg_create_physical_replication_slot('away')")
    eventually(lambda: database.sql("SELECT FROM leader WHERE has_had_standby"))


@pytest.mark.parametrize("synchronous, standbys, flags", [
    ("s1", 1, []), ("s1", 2, ["--synchronous-failover"])])
def test_a_synchronous_failover_ends_no_session_though_no_gateway_outlives_it(site, synchronous,
                                                                              standbys, flags):
    site = site(standbys, synchronous)
    gateway = site.start_gateway(*flags)
    holder = write_what_is_lost(gateway, write_what_is_kept(gateway))
    assert durability(gateway) == (True, True)
    gateway.kill()
    site.primary.kill()
    site.standbys[0].promote()
    gateway.start()
    assert_nothing_lost([gateway], holder)


def test_a_synchronous_standby_that_has_long_been_cut_off_is_recovered_from(site):
    site = site(1, "s1")
    gateway, [standby] = site.start_gateway(), site.standbys
    token = write_what_is_kept(gateway)
    site.cut_off(standby)
    site.primary.configure("synchronous_standby_names", "")
    until_served(gateway.api.put, "/v1/nodes/unblocked")
    holder = write_what_is_lost(gateway, token)
    gateway.kill()
    site.primary.kill()
    standby.promote()
    standby.sql(f"UPDATE {site.database.schema}.leader SET beat_time = now() - interval '3 min'")
    gateway.start()
    assert_recovered([gateway], holder, "promotion")


@pytest.mark.parametrize("survives", [False, True])
def test_point_in_time_recovery_of_a_synchronous_site_is_neither_missed_nor_undone(site, servers,
                                                                                   survives):
    site = site(1, "s1")
    backup = servers.enter_context(site.primary.new_copy())
    gateway = site.start_gateway(servers=[site.primary, backup])
    token = write_what_is_kept(gateway)
    eventually(lambda: durability(gateway) == (True, True))
    site.primary.sql("SELECT pg_create_restore_point('kept')")
    holder = write_what_is_lost(gateway, token)
    if not survives:
        gateway.kill()
    site.primary.kill()
    with (backup.data / "postgresql.auto.conf").open("a") as settings:
        settings.write(f"restore_command = 'cp {site.primary.data}/pg_wal/%f %p'\n"
                       "recovery_target_name = kept\nrecovery_target_action = promote\n"
                       "synchronous_standby_names = ''\n")
    run_as_owner("touch", backup.data / "recovery.signal")
    backup.start()
    if not survives:
        gateway.start()
    assert_recovered([gateway], holder, "restore")


def test_a_leader_leaves_a_former_primary_that_can_still_commit(site):
    site = site(2, "ANY 1 (s1, s2)")
    leader = site.start_gateway()
    holder = site.lose_a_lock(leader, site.standbys[0])
    site.standbys[0].promote()
    newcomer = site.start_gateway()

    leader.wait_for_log("former primary")
    assert_nothing_lost([leader, newcomer], holder)
    assert newcomer.api.post("/v1/locks/lock", session=newcomer.api.open_session()).code == (
        "lock_busy")
    assert not site.database.sql("SELECT FROM changes WHERE path = '/after'")


@pytest.mark.concurrent
def test_no_connection_goes_back_to_a_former_primary(site):
    site = site(1, "s1")
    gateway, [promoted] = site.start_gateway(), site.standbys
    token = write_what_is_kept(gateway)
    site.cut_off(promoted)
    reply = attempt(gateway.client(timeout=1).put, "/v1/nodes/kept", "never acknowledged")
    assert not reply or reply.status in (503, 504)
    site.primary.kill()
    promoted.promote()
    until_served(gateway.api.put, "/v1/nodes/unblocked")
    holder = write_what_is_lost(gateway, token)
    site.primary.start()
    site.primary.configure("synchronous_standby_names", "")

    promoted.stop()
    eventually(lambda: "former primary" in gateway.api.get("/readyz").text)
    assert gateway.api.get(f"/v1/nodes/kept?stale&at={holder.fence - 2}").code == "unavailable"
    promoted.start()
    assert_nothing_lost([gateway], holder)
    assert gateway.api.get(f"/v1/nodes/kept?raw&at={holder.fence - 2}").text == "kept"

    gateway.stop()
    done = run_pgkeeper("restored", "--schema", site.database.schema, "--db",
                        site.database.conninfo(site.primary.port, promoted.port))
    assert done.returncode == 0 and not site.database.sql("SELECT FROM recovery")
    assert Database(promoted, site.database.schema, site.database.password).sql(
        "SELECT FROM recovery")


def test_a_gateway_that_starts_beside_a_former_primary_waits_for_the_other_host(site):
    site = site()
    gateway, [promoted] = site.start_gateway(), site.standbys
    token = write_what_is_kept(gateway)
    site.cut_off(promoted)
    site.primary.kill()
    promoted.promote()
    until_served(gateway.api.get, "/v1/nodes/kept")
    holder = write_what_is_lost(gateway, token)
    gateway.stop()
    promoted.stop()
    site.primary.start()
    epoch = site.database.sql("SELECT epoch FROM leader")

    gateway.start(wait=False)
    eventually(lambda: gateway.readiness() == 200 or "may have been promoted" in gateway.log)
    promoted.start()
    assert_nothing_lost([gateway], holder)
    assert site.database.sql("SELECT epoch FROM leader") == epoch


@pytest.mark.release_only
def test_a_host_that_stays_silent_only_delays_a_start(site):
    site = site()
    gateway = site.start_gateway()
    holder = write_what_is_lost(gateway, write_what_is_kept(gateway))
    for stopped in (gateway, *site.standbys, site.primary):
        stopped.stop()
    site.primary.start()
    gateway.start()
    assert_nothing_lost([gateway], holder)


def test_a_new_gateway_lets_survivors_speak_before_it_trusts_a_synchronous_standby(site,
                                                                                   start_gateway):
    site = site(1, "s1")
    leader, [standby] = site.start_gateway(), site.standbys
    token = write_what_is_kept(leader)
    site.cut_off(standby)
    site.primary.configure("synchronous_standby_names", "")
    until_served(leader.api.put, "/v1/nodes/unblocked")
    holder = write_what_is_lost(leader, token)
    leader.freeze()
    site.primary.kill()
    standby.promote()
    newcomer = start_gateway(database=site.database, conninfo=site.database.conninfo(standby.port),
                             wait=False)
    eventually(lambda: newcomer.readiness() == 200 or "may have lost" in newcomer.log)
    leader.thaw()
    assert_nothing_lost([newcomer, leader], holder)


def test_commits_that_stop_being_synchronous_are_shown_and_can_be_refused(site):
    site = site(1, "s1")
    gateways = [site.start_gateway("--require-standby") for _ in range(2)]
    token = write_what_is_kept(gateways[0])
    site.primary.configure("synchronous_standby_names", "")
    eventually(lambda: gateways[0].api.put("/v1/nodes/kept", "kept").code == "unavailable")
    for gateway in gateways:
        gateway.wait_for_log("WARN.*commits are not synchronous")
        assert "pgkeeper_commits_synchronous 0\n" in gateway.api.get("/metrics").text
        assert until_served(gateway.api.post, "/v1/ping", session=token).status == 200
        assert "--require-standby" in gateway.api.post("/v1/nodes/refused")["detail"]
        assert "--require-standby" in gateway.api.get("/readyz")["detail"]
    assert "not synchronous" in run_pgkeeper("status", "--url", gateways[0].url).stdout

    site.primary.configure("synchronous_standby_names", "s1")
    assert until_served(gateways[1].api.post, "/v1/nodes/refused").status == 201


def test_which_standbys_confirm_is_read_from_the_setting_and_the_replicas(site):
    site = site(1)
    gateway = site.start_gateway()
    gateway.stop()
    for setting, expected in [("", 0), ("s1", 2), ("*", 2), ('FIRST 1 ("S1")', 2), ("other", 1),
                              ("s1, s2", 1), ("any 1 (s1, s2)", 1), ("2 (s1, s2)", 2)]:
        site.primary.configure("synchronous_standby_names", setting)
        assert (setting, site.database.sql("SELECT confirming_standbys(false)")) == (
            setting, [(expected,)])
    site.primary.configure("synchronous_standby_names", "*")
    for slot in ("here", "away"):
        site.primary.sql("SELECT pg_create_physical_replication_slot(%s)", slot)
    assert site.database.sql("SELECT confirming_standbys(false)") == [(1,)]


def test_a_server_that_refuses_the_functions_of_the_wal_is_served(own_postgres, start_gateway):
    own_postgres.sql(
        "ALTER FUNCTION pg_current_wal_lsn RENAME TO hidden;"
        "CREATE FUNCTION pg_catalog.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS $$"
        " BEGIN RAISE object_not_in_prerequisite_state; END $$")
    gateway = start_gateway(database=own_postgres.new_database())
    holder = write_what_is_lost(gateway, write_what_is_kept(gateway))
    assert gateway.database.sql("SELECT timeline FROM lineage") == [(0,)]
    own_postgres.stop()
    own_postgres.start()
    assert_nothing_lost([gateway], holder)


@pytest.mark.release_only
def test_pg_upgrade_after_a_clean_stop_ends_no_session(own_postgres, start_gateway):
    gateway = start_gateway(database=own_postgres.new_database())
    holder = write_what_is_lost(gateway, write_what_is_kept(gateway))
    before = gateway.database.sql("SELECT system_id FROM lineage")
    gateway.stop()
    own_postgres.upgrade()
    gateway.start()
    assert_nothing_lost([gateway], holder)
    assert gateway.database.sql("SELECT system_id FROM lineage") != before
