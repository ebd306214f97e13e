"""The calls that these tests make again and again."""

import base64
import hashlib
import socket
import subprocess
from pathlib import Path
from typing import Any

from support.client import Client, Reply
from support.gateway import Gateway, run_pgkeeper
from support.ports import HOST
from support.waiting import PATIENCE_S, eventually

Account = tuple[str, str]
MIB = 1 << 20
# Longer than any test waits, so that a watch or lock that is never woken fails its test.
LONG_WAIT = "wait_ms=600000"


def put(api: Client, path: str, value: Any = "", **options: Any) -> int:
    """Writes a node with its parents, and returns the zxid."""
    reply = api.put(f"/v1/nodes{path}?parents", value, **options)
    assert reply.status in (200, 201), reply
    return reply.zxid


def multi(api: Client, *ops: Any, **options: Any) -> Reply:
    return api.post("/v1/multi", json={"ops": ops}, **options)


def children(api: Client, path: str) -> Any:
    return api.get(f"/v1/nodes{path}?children").json.get("children", [])


def outcome(reply: Reply) -> tuple[int, Any]:
    return reply.status, reply.code


def present_zxid(api: Client) -> int:
    return api.get("/v1/ping", expect=200).zxid


def watched(api: Client, path: str, after: int, options: str = "recursive") -> list[Any]:
    """Every event from `after` to the present, by long polls."""
    events, end = [], present_zxid(api)
    while after < end:
        page = api.get(f"/v1/watch{path}?after={after}&wait_ms=0&{options}", expect=200)
        assert page["zxid"] > after
        events += page["events"]
        after = page["zxid"]
    return events


def history(api: Client, path: str, options: str = "recursive") -> list[Any]:
    """Every page of a history."""
    events, before = [], ""
    while True:
        page = api.get(f"/v1/history{path}?{options}{before}", expect=200).json
        events += page["events"]
        if "next" not in page:
            return events
        before = f"&before={page['next']}"


def brief(events: Any, root: str = "") -> list[tuple[str, str, Any]]:
    """The type, the path below `root`, and the value of each event."""
    return [(event["type"], event["path"].removeprefix(root), event.get("data"))
            for event in events]


def await_stat(api: Client, name: str, value: int) -> None:
    eventually(lambda: api.stats()[name] == value, f"{name} to be {value}")


def await_waiters(api: Client, lock: str, count: int) -> None:
    eventually(lambda: api.get(f"/v1/locks{lock}").json.get("waiting") == count,
               f"{count} to wait for {lock}")


def await_leadership(gateway: Gateway) -> None:
    eventually(lambda: gateway.api.get("/v1/stats").json.get("role") == "leader", "a takeover")
    gateway.wait_ready()


def trim_past(api: Client, zxid: int) -> None:
    """Makes a gateway that retains nothing let go of the log up to `zxid`."""
    def trimmed() -> bool:
        put(api, "/filler")
        api.post("/v1/snapshots", expect=200)
        return bool(api.stats()["log"]["oldest_zxid"] > zxid)

    eventually(trimmed, "a trim")


def send_raw(gateway: Gateway, line: str, *headers: str) -> socket.socket:
    """Sends a request and reads nothing, with little room for the reply."""
    sock = socket.socket()
    sock.settimeout(PATIENCE_S)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sock.connect((HOST, gateway.port))
    sock.sendall("\r\n".join([f"{line} HTTP/1.1", f"Host: {HOST}", *headers, "", ""]).encode())
    return sock


def entry(scheme: str, identity: str, perms: str = "crwda") -> dict[str, str]:
    return {"scheme": scheme, "id": identity, "perms": perms}


def anyone(perms: str = "crwda") -> dict[str, str]:
    return entry("world", "anyone", perms)


def digest(account: Account, perms: str = "crwda") -> dict[str, str]:
    hashed = base64.b64encode(hashlib.sha1(":".join(account).encode()).digest()).decode()
    return entry("digest", f"{account[0]}:{hashed}", perms)


def set_acl(api: Client, path: str, *entries: Any, **options: Any) -> Reply:
    return api.put(f"/v1/acl{path}", json={"acl": entries}, expect=200, **options)


def users_line(account: Account, *flags: str) -> str:
    done = run_pgkeeper("user", account[0], "--password-stdin", *flags, stdin=account[1])
    assert done.returncode == 0, done.stderr
    return done.stdout


def make_certificate(folder: Path, name: str = "server") -> tuple[Path, Path]:
    """A self-signed certificate for loopback, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2",
                    "-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", "/CN=pgkeeper",
                    "-addext", f"subjectAltName=IP:{HOST}", "-out", certificate, "-keyout", key],
                   check=True, capture_output=True)
    return certificate, key
