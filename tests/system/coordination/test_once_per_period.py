"""The recipe for a cron job that runs once in each period."""

import os

import pytest

HOUR = 3600
NOON = 1_800_014_400


@pytest.fixture
def cron(run, root, tmp_path):
    """Starts the job on a host whose clock shows `now`."""
    clock = tmp_path / "bin/date"
    clock.parent.mkdir()
    clock.write_text('#!/bin/sh\necho "$NOW"\n')
    clock.chmod(0o755)

    def start(now, job='echo "$PGKEEPER_PERIOD"', **options):
        return run("once-per-period.sh", root, HOUR, "sh", "-c", job, **options,
                   env={"NOW": now, "PATH": f"{clock.parent}:{os.environ['PATH']}"})

    return start


def test_twenty_hosts_run_it_once(cron, gateway, follower):
    hosts = [cron(NOON + host, url=(gateway, follower)[host % 2].url) for host in range(20)]
    assert [line for host in hosts for line in host.finish().lines] == [str(NOON)]


def test_a_host_that_comes_after_the_job_has_ended_skips_it(cron):
    clocks = [NOON, NOON + 1, NOON + HOUR, NOON + 2, NOON + HOUR + 1]
    assert [cron(now).finish().lines for now in clocks] == [
        [str(NOON)], [], [str(NOON + HOUR)], [], []]


def test_a_job_that_fails_gives_its_status_and_has_had_its_turn(cron, gateway, root):
    cron(NOON, "exit 3", holder="host-a").finish(3)
    assert cron(NOON).finish().output == b""
    claim = gateway.api.get(f"/v1/nodes{root}/{NOON}")
    assert (claim["data"], claim["ttl_ms"]) == ("host-a", 25 * HOUR * 1000)


def test_a_refusal_is_an_error_and_runs_nothing(cron, gateway, root):
    gateway.api.put(f"/v1/acl{root}", expect=200,
                    json={"acl": [{"scheme": "world", "id": "anyone", "perms": "r"}]})
    refused = cron(NOON).finish(69)
    assert (refused.output, "no_auth" in refused.errors) == (b"", True)
