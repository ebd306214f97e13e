"""Sessions, locks, gateways and activity, and what every section shares."""

import re

import pytest

from support.waiting import eventually, in_background

pytestmark = pytest.mark.release_only


def test_files_are_served_under_a_strict_policy(api):
    page = api.get("/ui", expect=200)
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert "require-trusted-types-for 'script'" in policy and "frame-ancestors 'none'" in policy
    script = api.get("/ui/main.js", expect=200)
    assert script.headers.get_content_type() == "text/javascript"
    api.get("/ui/nothing.js", expect=404)


def test_session_is_reached_from_its_node_and_ended(console, api, root):
    tokens = [api.open_session() for _ in range(3)]
    api.post(f"/v1/nodes{root}/worker?ephemeral", session=tokens[1], expect=201)
    session = api.get("/v1/sessions/current", session=tokens[1])["id"]
    console.open_node(f"{root}/worker")
    console.click(session)
    console.see("tbody tr", f"{root}/worker")
    assert len(console.texts("tbody tr")) == 1

    console.click("End")
    console.see("dialog", "1 ephemeral node")
    console.confirm("End the session")
    console.see("main", "is not open")
    api.post("/v1/ping", session=tokens[1], expect=410)
    console.click("Show all sessions")
    console.see("tbody tr", api.get("/v1/sessions/current", session=tokens[0])["id"])


def test_many_sessions_are_paged(console, api):
    for _ in range(101):
        api.open_session()
    ids = [session["id"] for session in api.get("/v1/sessions")["sessions"]]
    console.visit("sessions")
    console.click("Next")
    console.see("tbody", ids[-1])
    console.see_none("tbody", ids[0])
    console.click("Previous")
    console.see("tbody", ids[0])


def test_lock_shows_its_holder_and_queue(console, api, root):
    first, second = api.open_session(), api.open_session()
    lock = f"/v1/locks{root}/nightly"
    fence = api.post(lock, "<b>host-a", session=first, expect=200)["fence"]
    waiter = in_background(api.post, f"{lock}?wait_ms=60000", "host-b", session=second)
    console.visit("locks")
    assert f"\t{fence}\t" in console.see("tr", "holder\t<b>host-a")
    console.see("tr", "waiter 1\thost-b")

    api.delete(lock, session=first, expect=200)
    assert waiter.result().status == 200
    console.see("tr", "holder\thost-b")
    console.see(".lock", "0 waiting")


def test_follower_lists_the_gateways_and_passes_edits_on(open_console, start_gateway):
    leader = start_gateway("--lease-ms", 10_000)
    follower = start_gateway("--lease-ms", 10_000, database=leader.database)
    console = open_console(follower.url)
    console.visit("gateways")
    assert "leader" in console.see("tr", leader.url)
    assert "this one\tfollower" in console.see("tr", follower.url)

    console.open_node("/")
    console.click("New child")
    console.fill("name", "passed-on")
    console.confirm("Create")
    leader.api.get("/v1/nodes/passed-on", expect=200)


def test_plots_show_what_the_gateway_does(open_console, start_gateway):
    gateway = start_gateway("--lease-ms", 10_000)  # Its own, where no session expires meanwhile.
    api, console = gateway.api, open_console(gateway.url)

    def readings():
        api.put("/v1/nodes/a", "again")
        shown = console.texts(".reading strong")
        return all(re.search("[1-9]", reading) for reading in shown) and shown

    console.visit("activity")
    console.see(".tiles", f"Nodes\n{api.stats()['nodes']}\n")
    requests, writes, _, batch_size = eventually(readings, "a reading on every plot")
    assert batch_size == "1"  # One write after another.
    assert float(writes) <= float(requests)
    assert len(console.texts(".plot svg:has(.line)")) == 4


def test_theme_follows_the_system_until_it_is_chosen(console):
    def is_dark():
        colour = console.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", colour)[0]) < 128

    console.open_node("/")
    assert not is_dark()
    console.prefer("dark")
    assert is_dark()
    console.press("t")
    console.driver.refresh()
    assert not is_dark()


def test_narrow_window_does_not_scroll_sideways(console, api, root):
    path = f"{root}/{'long' * 60}"
    api.put(f"/v1/nodes{path}", "x" * 5000)
    console.resize(360, 700)
    for place, last in [(f"nodes{path}", ".diff"), ("gateways", "td"), ("activity", ".tiles dd")]:
        console.visit(place)
        console.see(last)
        assert console.run("""return [...document.querySelectorAll('html, .detail, .frame')]
                              .every((e) => e.scrollWidth <= e.clientWidth)"""), place
