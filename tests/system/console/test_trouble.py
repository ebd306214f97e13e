"""Refusals, outages and a trimmed log."""

import pytest

from support.gateway import run_pgkeeper
from support.waiting import eventually

pytestmark = pytest.mark.release_only


def restrict(api, path, scheme, name="", **options):
    acl = [{"scheme": scheme, "id": name, "perms": "crwda"}]
    api.put(f"/v1/acl{path}", json={"acl": acl}, expect=200, **options)


def use_credentials(console, user, password):
    console.click("", "#identity")
    console.fill("user", user)
    console.fill("password", password)
    console.click("Use", "footer button")


def test_with_authentication_a_user_sees_what_is_theirs(open_console, start_gateway, tmp_path):
    users = tmp_path / "users"
    users.write_text(run_pgkeeper("user", "reader", "--password-stdin", stdin="open").stdout)
    gateway = start_gateway("--users-file", users, "--lease-ms", 10_000, auth=("admin", "sésame"),
                            env={"PGKEEPER_ADMIN_PASSWORD": "sésame"})
    api = gateway.api
    api.put("/v1/nodes/team/secret?parents", "hidden")
    restrict(api, "/team/secret", "user", "admin")
    restrict(api, "/", "user", "admin")

    console = open_console(gateway.url.replace("://", "://reader:open@"))
    console.expect_failed_requests(401, 403)
    console.open_node("/team/secret")
    console.see("#identity", "reader")
    console.see(".detail", "does not let you read")
    console.see(".row[aria-selected=true]", "no access")

    console.click_node("team")  # The root may not be listed, but the way here is known.
    console.wait_for_node("/team")
    api.put("/v1/nodes/team", "live without a watch")
    console.see(".value", "live without a watch")
    console.click("Sessions")
    console.see("main", "Only admins")

    use_credentials(console, "admin", "wrong")
    console.see(".problem")
    console.fill("password", "sésame")
    console.confirm("Use")
    console.see("main", "There are no sessions")
    console.open_node("/team/secret")
    console.see(".value", "hidden")


def test_without_authentication_credentials_open_digest_acls(console, api, root):
    api.put(f"/v1/nodes{root}", "for app")
    restrict(api, root, "auth", auth=("app", "secret"))
    console.expect_failed_requests(403)
    console.open_node(root)
    console.see(".detail", "does not let you read")
    use_credentials(console, "app", "secret")
    console.see(".value", "for app")


def test_lost_gateway_is_reported_and_found_again(open_console, start_gateway):
    gateway = start_gateway("--lease-ms", 4000)
    gateway.api.put("/v1/nodes/a", "before")
    console = open_console(gateway.url)
    console.expect_failed_requests("net::ERR_", 503)
    console.open_node("/a")
    console.click("Edit")
    console.fill("value", "typed meanwhile")

    gateway.kill()
    console.see("#outage", "The gateway does not answer")
    console.click("Save")
    console.see(".problem", "does not answer")
    gateway.start()
    console.confirm("Save")
    console.see_none("#outage", "gateway")
    gateway.api.put("/v1/nodes/later", "")
    console.see(".row", "later")
    console.see(".value", "typed meanwhile")


def test_tree_can_be_read_while_postgres_is_away(open_console, start_gateway, own_postgres):
    gateway = start_gateway("--lease-ms", 4000, database=own_postgres.new_database())
    gateway.api.put("/v1/nodes/a", "remembered")
    console = open_console(gateway.url)
    console.expect_failed_requests(503)
    console.open_node("/")

    own_postgres.kill()
    console.see("#live", "Read-only")
    console.click_node("a")
    console.see(".value", "remembered")
    own_postgres.start()
    console.see("#live", "Live")
    console.see("summary", "created")


def test_trimmed_history_says_so(open_console, start_gateway):
    gateway = start_gateway("--retain-bytes", 1, "--lease-ms", 10_000)
    api = gateway.api
    api.put("/v1/nodes/a", "old")

    def trimmed():
        api.put("/v1/nodes/other", "")
        api.post("/v1/snapshots", expect=200)
        return api.stats()["log"]["oldest_zxid"] > 1

    eventually(trimmed, "the log to be trimmed")
    gateway.restart()  # Memory holds history of its own.
    api.put("/v1/nodes/a", "new")
    console = open_console(gateway.url)
    console.open_node("/a")
    console.see("[aria-label=History]", "The log no longer holds changes before zxid")
    console.see(".history", "The version before this one is not at hand")
