"""A smoke run of the console in headless Firefox, on a gateway of its own."""

import json
import os
import socket
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Optional

from selenium.webdriver.common.keys import Keys

from support.client import Client
from support.gateway import Gateway
from support.ports import HOST, free_port
from support.processes import spawn
from support.waiting import PATIENCE_S, eventually

PASSWORD = "smoke"
_FIND = """return [...document.querySelectorAll(arguments[0])].find(
    (e) => e.checkVisibility() && !e.disabled && e.innerText.includes(arguments[1]))"""


class Firefox:
    """Speaks Marionette, Firefox's own form of WebDriver: Debian has no geckodriver."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._receive()  # Its greeting.
        self.version = self.call("NewSession")["capabilities"]["browserVersion"]

    def call(self, command: str, **parameters: Any) -> Any:
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command}: {error}"
        return result

    def see(self, selector: str, text: str = "") -> str:
        """Waits for a matching element that shows `text`, and gives its handle."""
        def found() -> Optional[dict[str, str]]:
            reply = self.call("ExecuteScript", script=_FIND, args=[selector, text])
            return reply["value"] and dict(reply["value"])

        [handle] = eventually(found, f"a {selector} that shows {text!r}").values()
        return handle

    def click(self, selector: str, text: str) -> None:
        self.call("ElementClick", id=self.see(selector, text))

    def type(self, selector: str, text: str) -> None:
        self.call("ElementSendKeys", id=self.see(selector), text=text)

    def _receive(self) -> Any:
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


def _connect(port: int) -> Optional[socket.socket]:
    with suppress(ConnectionRefusedError):
        return socket.create_connection((HOST, port), PATIENCE_S)
    return None


@contextmanager
def start_firefox(profile: Path) -> Iterator[Firefox]:
    with socket.socket() as dead_end:
        dead_end.bind((HOST, 0))
        port = free_port()
        # All but loopback goes to a proxy that never listens, and no name is looked up.
        preferences = {
            "marionette.port": port, "network.proxy.type": 1, "network.proxy.socks": HOST,
            "network.proxy.socks_port": dead_end.getsockname()[1],
            "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False,
            "network.dns.disabled": True, "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False}
        profile.mkdir()
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()))
        process = spawn(["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile",
                         profile], profile / "log", env={**os.environ, "HOME": str(profile)})
        try:
            with eventually(lambda: _connect(port), "Firefox to listen") as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
            process.wait()


def walk_through(firefox: Firefox, url: str, api: Client) -> None:
    api.put("/v1/nodes/app/db?parents", "first", expect=201)
    api.post("/v1/locks/nightly", "host-a", session=api.open_session(), expect=200)
    firefox.call("Navigate", url=f"{url}/ui#/nodes/app/db")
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
                          ("Activity", "/app/db")]:
        firefox.click("nav a", section)
        firefox.see("td", text)
    firefox.click("#identity", "admin")
    firefox.click("button", "Sign out")
    firefox.see("main", "needs a user and a password")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # Under root, PostgreSQL runs as another user.
        flags = ["--data-dir", folder / "data", "--lease-ms", 10_000]
        with closing(Gateway(folder / "log", flags, None, auth=("admin", PASSWORD),
                             env={"PGKEEPER_ADMIN_PASSWORD": PASSWORD})) as gateway:
            gateway.start()
            with start_firefox(folder / "profile") as firefox:
                walk_through(firefox, gateway.url, gateway.api)
                print(f"The console works in Firefox {firefox.version}.")


if __name__ == "__main__":
    main()
