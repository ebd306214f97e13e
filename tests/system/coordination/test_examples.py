"""The recipes in docs/examples, against a gateway that asks for a password."""

import functools
import signal

import pytest

from coordination.calls import await_stat, await_waiters, children, multi, put, trim_past
from support.ports import HOST
from support.waiting import eventually

ADMIN = ("admin", "admin-password")
GUARDED = {"env": {"PGKEEPER_ADMIN_PASSWORD": ADMIN[1]}, "auth": ADMIN}
CONFLICT = 75


@pytest.fixture(scope="module")
def gateway(start_module_gateway):
    return start_module_gateway("--lease-ms", 10_000, **GUARDED)


@pytest.fixture
def run(run):
    return functools.partial(run, user=ADMIN[0], password=ADMIN[1])


def test_an_observer_sees_each_leader_in_turn(run, gateway, root):
    observer = run("follow-leader.sh", f"{root}/election")
    observer.await_lines(1)
    command = "sh", "-c", "echo $PGKEEPER_FENCE; exec sleep 120"
    first = run("lead.sh", f"{root}/election", "first", *command)
    observer.await_lines(2)
    second = run("lead.sh", f"{root}/election", "second", *command)
    await_waiters(gateway.api, f"{root}/election", 1)
    assert second.lines == []
    for seen, leader in enumerate((first, second), 3):
        leader.await_lines(1)
        leader.process.terminate()
        observer.await_lines(seen)
    assert observer.await_json(4) == [None, {"name": "first", "fence": int(first.lines[0])},
                                      {"name": "second", "fence": int(second.lines[0])}, None]


def test_a_service_is_listed_while_its_command_runs(run, root):
    cache = run("follow-service.sh", f"{root}/web")
    cache.await_lines(1)
    run("register.sh", f"{root}/web", "host-a:80", "true").finish()
    assert cache.await_json(3) == [{}, {f"{root}/web/instance-0000000000": "host-a:80"}, {}]


def test_the_cache_loads_every_page(run, gateway, root):
    nodes = {f"{root}/a&b +{number}": str(number) for number in range(1100)}
    multi(gateway.api, *({"op": "create", "path": path, "data": data}
                         for path, data in nodes.items()), expect=200)
    assert run("follow-service.sh", root).await_json(1) == [nodes]


def test_the_cache_misses_nothing_across_a_restart_and_reloads_after_a_trim(run, start_gateway,
                                                                            start_proxy):
    gateway = start_gateway(**GUARDED)
    api, proxy = gateway.api, start_proxy(gateway.port)
    put(api, "/s/a", "1")
    cache = run("follow-service.sh", "/s", url=f"http://{HOST}:{proxy.port}")
    await_stat(api, "watches", 1)
    proxy.refuse()
    put(api, "/s/brief", "2")
    multi(api, {"op": "delete", "path": "/s/brief"}, {"op": "set", "path": "/s/a", "data": "3"})
    gateway.restart()
    proxy.heal()
    assert cache.await_json(3) == [{"/s/a": "1"}, {"/s/a": "1", "/s/brief": "2"}, {"/s/a": "3"}]

    proxy.refuse()
    gateway.flags += ["--retain-bytes", "1"]
    gateway.restart()
    trim_past(api, put(api, "/s/a", "4"))
    gateway.restart()
    proxy.heal()
    assert cache.await_json(4)[3] == {"/s/a": "4"}
    assert "loading again" in cache.errors


def test_a_configuration_is_published_rolled_out_and_rolled_back(run, root, tmp_path):
    path, good, bad = f"{root}/app/config", b"\x00\xffport=1\n\n", "port=é\n".encode() * 30_000
    host = run("follow-config.sh", path, "live", "echo", "reloaded")

    def publish(base, content):
        return run("config.sh", "publish", path, base, "-", stdin=content)

    def rolled_out(count):
        host.await_lines(count)
        return (tmp_path / "live").read_bytes()

    [first] = publish(0, good).finish().lines
    assert rolled_out(1) == good
    (tmp_path / "live").chmod(0o600)
    [second] = publish(first, bad).finish().lines
    assert rolled_out(2) == bad
    assert "bad_version" in publish(first, b"late").finish(CONFLICT).errors
    assert "node_exists" in publish(0, b"late").finish(CONFLICT).errors

    rows = [line.split("\t") for line in run("config.sh", "history", path).finish().lines]
    assert [(row[0], row[2], row[3]) for row in rows] == [(second, "admin", "changed"),
                                                          (first, "admin", "created")]
    assert "no revision" in run("config.sh", "rollback", path, second, 999_999).finish(66).errors
    [third] = run("config.sh", "rollback", path, second, first).finish().lines
    assert rolled_out(3) == good
    assert (tmp_path / "live").stat().st_mode & 0o777 == 0o600
    current = run("config.sh", "get", path).finish()
    assert (current.output, current.errors) == (good, f"config.sh: revision {third}\n")


def test_workers_share_the_jobs_and_set_a_failed_one_aside(run, gateway, root):
    jobs = ["one", "@two", "fail", "four", "five"]
    assert run("enqueue.sh", root, jobs[0]).finish().lines == [f"{root}/todo/job-0000000000"]
    workers = [run("work.sh", root, "sh", "-c", 'job=$(cat); echo "$job"; [ "$job" != fail ]')
               for _ in range(2)]
    run("enqueue.sh", root, jobs[1]).finish()
    for job in jobs[2:]:
        gateway.api.post(f"/v1/nodes{root}/todo/job-?sequential", job, expect=201)
    eventually(lambda: not children(gateway.api, f"{root}/todo"), "the queue to empty")
    assert sorted(workers[0].lines + workers[1].lines) == sorted(jobs)
    failed = gateway.api.get(f"/v1/nodes{root}/failed?recursive")["descendants"]
    assert [node["data"] for node in failed] == ["fail"]


def test_the_job_of_a_worker_that_dies_is_taken_again(run, gateway, root):
    run("enqueue.sh", root, "job\n").finish()
    dying = run("work.sh", root, "sh", "-c", "cat; exec sleep 120")
    dying.await_lines(1)
    await_stat(gateway.api, "watches", 0)
    heir = run("work.sh", root, "cat")
    await_stat(gateway.api, "watches", 1)
    assert heir.lines == []
    dying.process.terminate()
    dying.finish(128 + signal.SIGTERM)
    assert heir.await_lines(1) == ["job"]
    assert children(gateway.api, root) == ["todo"]


def test_a_job_is_added_once_when_the_first_answer_is_lost(run, gateway, root, start_proxy):
    proxy = start_proxy(gateway.port)
    proxy.stall(requests=False)
    script = run("enqueue.sh", root, "job", url=f"http://{HOST}:{proxy.port}")
    [name] = eventually(lambda: children(gateway.api, f"{root}/todo"))
    proxy.cut()
    proxy.heal()
    assert script.finish().lines == [f"{root}/todo/{name}"]
    assert children(gateway.api, f"{root}/todo") == [name]
