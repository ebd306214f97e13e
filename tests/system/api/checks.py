"""Assertions on refusals, and requests that no HTTP library would send."""

import http.client
import socket
from typing import Any

from support.client import Client, Reply
from support.gateway import Gateway
from support.ports import HOST
from support.waiting import PATIENCE_S


def assert_refused(reply: Reply, status: int, code: str, *words: str) -> None:
    """The reply is that error, and its detail has each of the words."""
    assert (reply.status, reply.code) == (status, code), reply
    assert reply["status"] == status
    assert all(word in reply["detail"] for word in words), reply


def node(api: Client, path: str) -> Any:
    return api.get(f"/v1/nodes{path}", expect=200).json


def exists(api: Client, path: str) -> bool:
    status = api.head(f"/v1/nodes{path}").status
    assert status in (200, 404)
    return status == 200


def head(line: str, *headers: str) -> bytes:
    """A request up to its body."""
    return "\r\n".join([f"{line} HTTP/1.1", f"Host: {HOST}", *headers, "", ""]).encode()


class Wire:
    """A connection that sends exactly the bytes it is given."""

    def __init__(self, gateway: Gateway, first: bytes = b"") -> None:
        self.socket = socket.create_connection((HOST, gateway.port), PATIENCE_S)
        self.input = self.socket.makefile("rb")
        self.socket.sendall(first)

    def reply(self) -> Reply:
        status = int(self.input.readline().split()[1])
        headers = http.client.parse_headers(self.input)
        return Reply(status, headers, self.input.read(int(headers.get("Content-Length", 0))))

    def ask(self, request: bytes) -> Reply:
        self.socket.sendall(request)
        return self.reply()

    def ended(self) -> bool:
        """Waits for the server to close the connection, or to send more."""
        try:
            return not self.input.read(1)
        except ConnectionResetError:
            return True

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *_: object) -> None:
        self.input.close()
        self.socket.close()
