"""Headless Firefox."""

import json
import os
import socket
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Optional

from support.ports import HOST, free_port
from support.processes import spawn
from support.waiting import PATIENCE_S, eventually

_FIND = """return [...document.querySelectorAll(arguments[0])].find(
    (e) => e.checkVisibility() && !e.disabled && e.innerText.includes(arguments[1]))"""


class Firefox:
    """Speaks Marionette, Firefox's own form of WebDriver: Debian has no geckodriver."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._receive()  # Its greeting.
        self.call("NewSession")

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
