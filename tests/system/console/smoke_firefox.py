"""The console in Firefox. Its name keeps it out of the usual run: see `tests/run.sh firefox`."""

from pathlib import Path
from typing import Callable

from selenium.webdriver.common.keys import Keys

from console.firefox import Firefox, start_firefox
from support.gateway import Gateway

PASSWORD = "smoke"


def test_the_console_works_in_firefox(start_gateway: Callable[..., Gateway],
                                      tmp_path: Path) -> None:
    gateway = start_gateway("--lease-ms", 10_000, auth=("admin", PASSWORD),
                            env={"PGKEEPER_ADMIN_PASSWORD": PASSWORD})
    with start_firefox(tmp_path / "profile") as firefox:
        walk_through(firefox, gateway)


def walk_through(firefox: Firefox, gateway: Gateway) -> None:
    api = gateway.api
    api.put("/v1/nodes/app/db?parents", "first", expect=201)
    api.post("/v1/locks/nightly", "host-a", session=api.open_session(), expect=200)
    api.put("/v1/quotas/app", json={"nodes": {"hard": 9}}, expect=204)
    firefox.call("Navigate", url=f"{gateway.url}/ui#/nodes/app/db")
    firefox.type("[name=user]", "admin")
    firefox.type("[name=password]", PASSWORD + Keys.ENTER)
    firefox.see(".value", "first")
    firefox.see("#live", "Live")

    firefox.click("button", "Edit")
    firefox.type("textarea", Keys.END + ", edited" + Keys.ESCAPE)
    firefox.click("button", "Keep editing")
    api.put("/v1/nodes/app/db", "theirs", expect=200)
    firefox.click("button", "Save")
    firefox.see(".problem ins", "theirs")
    firefox.click("button", "Overwrite their change")
    firefox.see(".value", "first, edited")
    firefox.click("button", "Delete")
    firefox.click("dialog button", "Delete 1 node")
    firefox.see("#toast", "Deleted 1 node")
    api.get("/v1/nodes/app/db", expect=404)

    for section, text in [("Sessions", "/nightly/"), ("Locks", "host-a"), ("Gateways", "leader"),
                          ("Quotas", "hard limit 9"), ("Activity", "/app/db")]:
        firefox.click("nav a", section)
        firefox.see("td", text)
    firefox.click("a", "Before this")
    firefox.click("button", "Roll back…")
    firefox.click("dialog button", "Roll back")
    firefox.see("main", "0 differences")
    assert api.get("/v1/nodes/app/db?raw").text == "first, edited"

    firefox.click("#identity", "admin")
    firefox.click("button", "Sign out")
    firefox.see("main", "needs a user and a password")
