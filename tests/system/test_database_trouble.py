"""A database in trouble makes the gateway unready. It recovers by itself, with every session."""

import time
from contextlib import contextmanager

import pytest

from support.load import LockHolder, Writers, until_served
from support.waiting import eventually, in_background

pytestmark = pytest.mark.concurrent


@contextmanager
def stopped(postgres, _):
    postgres.stop()
    yield
    postgres.start()


@contextmanager
def frozen(postgres, _):
    postgres.freeze()
    yield
    postgres.thaw()


@contextmanager
def read_only(postgres, _):
    postgres.configure("default_transaction_read_only", "on")
    yield
    postgres.configure("default_transaction_read_only", "off")


@contextmanager
def full(postgres, gateway):
    """The tables cannot grow, while WAL and updates in place still work."""
    postgres.limit_file_size(str(5 << 20))
    eventually(lambda: gateway.api.put("/v1/nodes/filler", bytes(1 << 20)).status >= 500)
    yield
    postgres.limit_file_size("unlimited")


@pytest.mark.parametrize("trouble", [stopped, frozen, read_only, full])
def test_an_outage_longer_than_a_session_ends_none(own_postgres, start_gateway, trouble):
    gateway = start_gateway(database=own_postgres.new_database())
    api = gateway.api
    api.put("/v1/nodes/config", "kept")
    with LockHolder(gateway) as holder, Writers(gateway, each=1) as writers:
        writers.wait_for(10)
        with trouble(own_postgres, gateway):
            end = time.monotonic() + holder.TIMEOUT_S + 0.5
            gateway.wait_unready()
            while time.monotonic() < end:
                assert api.put("/v1/nodes/config", bytes(1 << 20)).status in (503, 504)
                assert api.get("/v1/nodes/config?stale&raw").text == "kept"
                assert api.get("/healthz").status == api.get("/readyz?stale").status == 200
                time.sleep(0.2)
        gateway.wait_ready()
        writers.wait_for(10)
        holder.verify(gateway)
    writers.verify(gateway)
    assert until_served(api.put, "/v1/nodes/config", bytes(1 << 20)).status == 200


def test_without_a_lease_reads_and_renewals_are_refused(database, start_proxy, start_gateway):
    link = start_proxy(database.postgres.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(link.port))
    token = gateway.api.open_session()
    link.stall()
    gateway.wait_unready()

    assert gateway.api.get("/readyz")["detail"]
    assert gateway.api.get("/v1/nodes/").code == "unavailable"
    assert gateway.api.post("/v1/ping", session=token).code == "unavailable"
    link.heal()
    assert until_served(gateway.api.post, "/v1/ping", session=token).status == 200


@pytest.mark.release_only
def test_a_write_waits_ten_seconds_at_most_and_is_told_whether_it_was_sent(start_gateway):
    gateway = start_gateway("--lease-ms", 30_000)
    api = gateway.api
    with gateway.database.holding("LOCK TABLE log IN EXCLUSIVE MODE"):
        sent = in_background(api.post, "/v1/nodes/sent")
        gateway.database.wait_until_blocked("commit")
        queued = in_background(api.post, "/v1/nodes/queued")
        gateway.wait_unready()
        assert (sent.result().code, queued.result().code) == ("outcome_unknown", "unavailable")

    assert until_served(api.post, "/v1/nodes/queued").status == 201


def test_a_gateway_started_before_its_database_waits_for_it(own_postgres, start_gateway):
    database = own_postgres.new_database()
    own_postgres.stop()
    gateway, impatient = (start_gateway(database=database, wait=False) for _ in range(2))
    gateway.wait_unready()
    assert gateway.readiness("?stale") == 503
    assert gateway.api.get("/v1/nodes/?stale").code == "unavailable"
    impatient.wait_unready()
    impatient.stop()

    own_postgres.start()
    gateway.wait_ready()
    gateway.api.post("/v1/nodes/a", expect=201)


def test_sigterm_ends_a_gateway_whose_database_is_silent(database, start_proxy, start_gateway):
    link = start_proxy(database.postgres.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(link.port))
    gateway.api.post("/v1/nodes/a", expect=201)
    link.stall()
    write = in_background(gateway.api.post, "/v1/nodes/b")
    eventually(lambda: write.done() or gateway.api.get("/v1/stats?stale")["outstanding"])

    gateway.stop()
    assert write.result().status in (503, 504)


def test_ended_backends_are_replaced(start_gateway):
    gateway = start_gateway("--snap-count", 10)
    with Writers(gateway) as writers:
        for _ in range(3):
            writers.wait_for()
            gateway.database.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                                 "WHERE usename = user AND pid <> pg_backend_pid()")
        writers.wait_for()
    writers.verify(gateway)
    assert until_served(gateway.api.post, "/v1/snapshots").status == 200


def test_a_roles_defaults_cannot_weaken_or_break_a_commit(database, start_gateway):
    for default in ("synchronous_commit = off", "default_transaction_isolation = serializable",
                    "client_encoding = LATIN1", "bytea_output = escape"):
        database.sql(f"ALTER ROLE CURRENT_USER SET {default}")
    gateway = start_gateway(database=database)
    database.sql("ALTER TABLE log ADD CHECK (current_setting('synchronous_commit') = 'on') "
                 "NOT VALID")

    gateway.api.post("/v1/nodes/caf%C3%A9", b"\xff", expect=201)
    gateway.restart()
    assert gateway.api.get("/v1/nodes/caf%C3%A9?raw").body == b"\xff"
    assert database.sql("SELECT path FROM changes") == [("/café",)]


def test_fsync_off_is_warned_of(own_postgres, start_gateway):
    own_postgres.configure("fsync", "off")
    start_gateway(database=own_postgres.new_database()).wait_for_log(r"WARN.*fsync")
