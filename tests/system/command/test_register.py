"""`pgkeeper register`."""

import signal

import pytest

from command.runs import REFUSED, url_of
from support.processes import is_running
from support.waiting import eventually


def await_owner(api, path, other_than=None):
    def owner():
        found = api.get(f"/v1/nodes{path}").json.get("stat", {}).get("ephemeral_owner")
        return found != other_than and found

    return eventually(owner, f"{path} to be registered")


def await_absence(api, path):
    eventually(lambda: api.get(f"/v1/nodes{path}").status == 404, f"{path} to go")


def test_the_node_comes_back_until_the_command_is_ended(pgkeeper, gateway, root, start_proxy):
    api, path, proxy = gateway.api, f"{root}/web/a", start_proxy(gateway.port)
    run = pgkeeper.start("register", "--ttl", "1s", path, "host:80", url=url_of(proxy))
    owner = await_owner(api, path)
    assert api.get(f"/v1/nodes{path}?raw").text == "host:80"
    api.delete(f"/v1/nodes{path}")
    owner = await_owner(api, path, owner)
    proxy.refuse()
    await_absence(api, path)
    proxy.heal()
    await_owner(api, path, owner)
    run.process.terminate()
    run.finish()
    api.get(f"/v1/nodes{path}", expect=404)


def test_it_is_present_only_while_the_check_passes(pgkeeper, api, root, tmp_path):
    path, health = f"{root}/a", tmp_path / "health"
    run = pgkeeper.start("register", path, "up", "--check", "sh health 2>/dev/null", "--interval",
                         "20ms", "--check-timeout", "1s", "--ttl", "10m")
    eventually(lambda: "check fails" in run.errors)
    assert api.get(f"/v1/history{path}")["events"] == []
    for sick in ("exit 1", "sleep 120 & echo $! >>pids; wait"):
        health.write_text("exit 0")
        await_owner(api, path)
        health.write_text(sick)
        await_absence(api, path)
    run.process.send_signal(signal.SIGINT)
    run.finish()
    pids = (tmp_path / "pids").read_text().split()
    eventually(lambda: not any(is_running(int(pid)) for pid in pids), "the checks to be killed")


@pytest.mark.parametrize("last_straw", ["/v1/nodes/fill/n?sequential", "/v1/sessions"])
def test_it_waits_for_room_in_a_full_tree(pgkeeper, start_gateway, last_straw):
    gateway = start_gateway("--max-tree-bytes", "256KiB")
    api = gateway.api
    api.put("/v1/nodes/fill", "x" * 230_000, expect=201)
    while api.post(last_straw).status == 201:
        pass
    run = pgkeeper.start("register", "/web", "host:80", url=gateway.url)
    eventually(lambda: "waiting" in run.errors and "the tree is full" in run.errors, "it to wait")
    api.delete("/v1/nodes/fill?recursive", expect=200)
    await_owner(api, "/web")


def test_it_takes_no_node_of_anothers(pgkeeper, api, root):
    assert "not ephemeral" in pgkeeper.error(REFUSED, "register", root, "mine")
    session = api.open_session()
    owner = api.put(f"/v1/nodes{root}/a?ephemeral", session=session)["stat"]["ephemeral_owner"]
    run = pgkeeper.start("register", f"{root}/a", "mine")
    eventually(lambda: owner in run.errors, "it to wait")
    api.delete("/v1/sessions/current", session=session, expect=200)
    await_owner(api, f"{root}/a", owner)
