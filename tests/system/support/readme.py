"""The README's first minute with curl, and what it must print."""

import json
import re

from support import REPOSITORY

URL = "http://127.0.0.1:7181"


def commands(block: int) -> list[str]:
    """The lines of one of its shell blocks, counted from 0."""
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)
    return [line for line in blocks[block].splitlines() if line]


def first_minute() -> str:
    """A script that prints a NUL after each command's output."""
    return "".join(f"{command}\nprintf '\\0'\n" for command in commands(1))


def check_first_minute(output: str) -> None:
    _, created, raw, replaced, watch, history, _, lock, closed, job, _ = output.split("\0")
    assert json.loads(created)["path"] == "/app/db"
    assert raw == "host=a"
    assert json.loads(replaced)["stat"]["version"] == 1
    assert [event["path"] for event in json.loads(watch)["events"]] == ["/app"] + ["/app/db"] * 2
    assert sorted(event["data"] for event in json.loads(history)["events"]) == ["host=a", "host=b"]
    assert json.loads(lock)["fence"] > 0
    assert "error" not in closed
    assert job == "on one host at a time\n"
