"""An HTTP client that keeps its connections alive and checks every reply against the API."""

import base64
import http.client
import json as jsonlib
import select
import ssl
import threading
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from functools import cached_property, partialmethod
from typing import Any, Mapping, Optional, Union

from support.openapi import check_reply
from support.ports import HOST
from support.sse import EventStream
from support.waiting import PATIENCE_S

# What a request raises when its connection is refused, cut or silent.
CONNECTION_ERRORS = (OSError, http.client.HTTPException)
Headers = Mapping[str, str]


class StreamRefused(AssertionError):
    """The reply to a request for a stream was an error."""


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @cached_property
    def json(self) -> Any:
        return jsonlib.loads(self.body)

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def zxid(self) -> int:
        return int(self.headers["X-Zxid"])

    @property
    def code(self) -> Optional[str]:
        """The error's code, or None for a success."""
        return self.json["code"] if self.status >= 400 else None

    def __getitem__(self, field: str) -> Any:
        return self.json[field]

    def __repr__(self) -> str:
        return f"<{self.status} {self.body[:500]!r}>"


class Client:
    """Threads may share a client: each gets a connection of its own. Nothing is retried."""

    def __init__(self, port: int, *, auth: Optional[tuple[str, str]] = None,
                 session: Optional[str] = None, headers: Optional[Headers] = None,
                 tls: Optional[ssl.SSLContext] = None, timeout: float = PATIENCE_S,
                 validate: bool = True) -> None:
        self.port = port
        self.headers = {**_identify(auth, session), **(headers or {})}
        self._tls = tls
        self._timeout = timeout
        self._validate = validate
        self._connections: dict[int, http.client.HTTPConnection] = {}

    def request(self, method: str, target: str, body: Union[bytes, str, None] = None, *,
                json: Any = None, headers: Optional[Headers] = None, session: Optional[str] = None,
                auth: Optional[tuple[str, str]] = None, expect: Optional[int] = None) -> Reply:
        """Sends `target`, such as "/v1/nodes/a?raw", as it is. `expect` asserts the status."""
        if json is not None:
            body = jsonlib.dumps(json)
        connection = self._connection()
        try:
            connection.request(method, target, body.encode() if isinstance(body, str) else body,
                               {**self.headers, **_identify(auth, session), **(headers or {})})
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        except BaseException:
            connection.close()
            raise
        if self._validate:
            check_reply(method, target, reply.status, reply.headers, reply.body)
        assert expect in (None, reply.status), f"{method} {target[:200]}: {reply}, not {expect}"
        return reply

    get = partialmethod(request, "GET")
    head = partialmethod(request, "HEAD")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    delete = partialmethod(request, "DELETE")

    def open_session(self, timeout_ms: int = 120_000) -> str:
        """Returns the new session's token."""
        return str(self.post("/v1/sessions", json={"timeout_ms": timeout_ms}, expect=201)["token"])

    def stats(self) -> Any:
        return self.get("/v1/stats", expect=200).json

    def stream(self, target: str, headers: Optional[Headers] = None) -> EventStream:
        """Opens a stream of Server-Sent Events on a connection of its own."""
        connection = self._connect()
        connection.request("GET", target, None,
                           {**self.headers, "Accept": "text/event-stream", **(headers or {})})
        sock = connection.sock
        response = connection.getresponse()
        if response.status != 200:
            with closing(connection):
                raise StreamRefused(f"GET {target}: {response.status} {response.read()!r}")
        if self._validate:
            check_reply("GET", target, response.status, response.headers, b"")
        return EventStream(sock, response)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(HOST, self.port, timeout=self._timeout,
                                               context=self._tls)
        return http.client.HTTPConnection(HOST, self.port, timeout=self._timeout)

    def _connection(self) -> http.client.HTTPConnection:
        thread = threading.get_ident()
        connection = self._connections.get(thread)
        if not connection:
            connection = self._connections[thread] = self._connect()
        if connection.sock:
            # An idle connection is readable only once the server has closed it.
            poller = select.poll()
            poller.register(connection.sock, select.POLLIN)
            if poller.poll(0):
                connection.close()
        return connection


def _identify(auth: Optional[tuple[str, str]], session: Optional[str]) -> dict[str, str]:
    headers = {}
    if auth:
        headers["Authorization"] = "Basic " + base64.b64encode(":".join(auth).encode()).decode()
    if session is not None:
        headers["X-Session"] = session
    return headers
