"""A TTL node does not age while nobody can set it, and yet a dead host's node always ends."""

import time

import pytest

from support.waiting import eventually

pytestmark = pytest.mark.concurrent_long

TTL_S = 3


def beat(gateway, host, ttl_s=TTL_S):
    """The status of a host's heartbeat: 201 if its node had gone."""
    return gateway.api.put(f"/v1/nodes/{host}?ttl_ms={ttl_s * 1000}").status


def beat_once_served(gateway, host):
    """A node that aged through the outage is reaped as soon as writes work, so before this."""
    eventually(lambda: gateway.api.put("/v1/nodes/probe").status < 300, "writes to work again")
    time.sleep(0.2)
    return eventually(lambda: (status := beat(gateway, host)) < 300 and status, "a heartbeat")


def await_end(gateway, host):
    eventually(lambda: gateway.api.get(f"/v1/nodes/{host}").status == 404, f"{host} to end")


@pytest.mark.parametrize("outage", ["PostgreSQL away", "PostgreSQL silent", "writes refused",
                                    "gateway stopped", "gateway killed", "gateway frozen"])
def test_an_outage_longer_than_a_ttl_ends_no_node(database, start_gateway, start_proxy, outage):
    link = start_proxy(database.postgres.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(link.port))
    begin, repair = {
        "PostgreSQL away": (link.refuse, link.heal),
        "PostgreSQL silent": (link.stall, link.heal),
        "writes refused": (
            lambda: database.sql("ALTER TABLE log ADD CONSTRAINT full_disk CHECK (false) NOT VALID")
            or gateway.api.put("/v1/nodes/probe"),
            lambda: database.sql("ALTER TABLE log DROP CONSTRAINT full_disk")),
        "gateway stopped": (gateway.stop, gateway.start),
        "gateway killed": (gateway.kill, gateway.start),
        "gateway frozen": (gateway.freeze, gateway.thaw),
    }[outage]
    assert beat(gateway, "dead") == beat(gateway, "live") == 201
    begin()
    time.sleep(TTL_S + 0.5)
    repair()
    assert beat_once_served(gateway, "live") == 200
    await_end(gateway, "dead")


def test_an_idle_leader_does_not_count_the_wait_for_a_silent_postgresql(database, start_gateway,
                                                                        start_proxy):
    link = start_proxy(database.postgres.port)
    gateway = start_gateway(database=database, conninfo=database.conninfo(link.port))
    assert beat(gateway, "live") == 201
    link.stall()
    time.sleep(TTL_S - 0.4)
    link.heal()
    time.sleep(0.6)
    assert beat(gateway, "live") == 200


def test_a_successor_does_not_count_the_wait_for_the_lease(start_gateway):
    leader = start_gateway("--lease-ms", (TTL_S + 2) * 1000)
    follower = start_gateway(database=leader.database)
    assert beat(follower, "dead") == beat(follower, "live") == 201
    leader.freeze()
    assert beat_once_served(follower, "live") == 200
    await_end(follower, "dead")


def test_restarts_keep_no_dead_node(start_gateway):
    gateway = start_gateway()
    beat(gateway, "dead")

    def is_gone_after_a_restart():
        gateway.restart(kill=True)
        time.sleep(0.2)
        return gateway.api.get("/v1/nodes/dead").status == 404

    eventually(is_gone_after_a_restart, "the node to end")
