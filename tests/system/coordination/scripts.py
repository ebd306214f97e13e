"""Runs the scripts of docs/examples against a gateway of the tests."""

import json
import secrets
import subprocess
from pathlib import Path
from typing import Any, Mapping

from support import REPOSITORY
from support.gateway import environment
from support.processes import as_user
from support.waiting import PATIENCE_S, eventually

EXAMPLES = REPOSITORY / "docs/examples"


def curl_environment(settings: Mapping[str, Any]) -> dict[str, str]:
    """No proxy of the user's may come between curl and loopback."""
    return environment({"no_proxy": "*", **{name: str(value) for name, value in settings.items()}})


class Script:
    """A running script. `settings` are its PGKEEPER_ variables, such as `timeout_ms`."""

    def __init__(self, folder: Path, url: str, name: str, *arguments: Any, stdin: bytes = b"",
                 env: Mapping[str, Any] = {}, **settings: Any) -> None:
        stem = folder / secrets.token_hex(4)
        given, self._out, self._err = (stem.with_suffix(end) for end in (".in", ".out", ".err"))
        given.write_bytes(stdin)
        variables = {f"PGKEEPER_{key.upper()}": value for key, value in settings.items()}
        with given.open("rb") as source, self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                as_user([EXAMPLES / name, *arguments], None), stdin=source, stdout=out, stderr=err,
                env=curl_environment({"PGKEEPER_URL": url, **variables, **env}), cwd=folder,
                start_new_session=True)

    @property
    def output(self) -> bytes:
        return self._out.read_bytes()

    @property
    def errors(self) -> str:
        return self._err.read_text()

    @property
    def lines(self) -> list[str]:
        """The lines that it has finished printing."""
        return self.output.decode().split("\n")[:-1]

    def await_lines(self, count: int) -> list[str]:
        def printed() -> bool:
            ended = self.process.poll() is not None
            assert len(self.lines) >= count or not ended, f"it exited: {self.errors}"
            return len(self.lines) >= count

        eventually(printed, f"{count} lines of output")
        return self.lines

    def await_json(self, count: int) -> list[Any]:
        return [json.loads(line) for line in self.await_lines(count)]

    def finish(self, status: int = 0) -> "Script":
        assert self.process.wait(PATIENCE_S) == status, (self.process.returncode, self.errors)
        return self
