"""A client that hides nothing: it sends the frames it is given and never pings or reconnects."""

import socket
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple, Optional, Union

from support.ports import HOST
from support.waiting import PATIENCE_S
from zookeeper import frames
from zookeeper.frames import Change, Error, Reader, Request


class Closed(Exception):
    """The server has closed the connection."""


class Grant(NamedTuple):
    timeout_ms: int
    session_id: int
    password: bytes
    rest: int  # The bytes after the password.


class Reply(NamedTuple):
    error: Error
    value: Any
    zxid: int


class Event(NamedTuple):
    change: Change
    path: str


class RawClient:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection((HOST, port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.grant = Grant(0, 0, b"", 0)
        self.last_zxid = 0
        self.event_zxid = 0
        self._input = self.socket.makefile("rb")
        self._xid = 0
        self._awaited: deque[tuple[int, Request]] = deque()
        self._events: list[Event] = []

    def greet(self, **handshake: Any) -> Grant:
        self.socket.sendall(frames.handshake(**handshake))
        return self.read_grant()

    def resume(self, earlier: "RawClient") -> Grant:
        """Takes over the session of another client."""
        timeout_ms, session_id, password, _ = earlier.grant
        return self.greet(timeout_ms=timeout_ms, session_id=session_id, password=password,
                          last_zxid=earlier.last_zxid)

    def read_grant(self) -> Grant:
        reader = self._read_frame()
        _, timeout_ms, session_id = reader.numbers("iiq")
        self.grant = Grant(timeout_ms, session_id, reader.data() or b"", reader.left)
        return self.grant

    def encode(self, *requests: Request) -> bytes:
        """The requests' frames, whose replies are now awaited."""
        encoded = []
        for request in requests:
            self._xid += 1
            self._awaited.append((request.xid or self._xid, request))
            encoded.append(request.frame(self._xid))
        return b"".join(encoded)

    def send(self, *requests: Request) -> None:
        self.socket.sendall(self.encode(*requests))

    def read(self) -> Union[Reply, Event]:
        """The next frame, which must be an event or the reply that is next in order."""
        reader = self._read_frame()
        xid, zxid, error = reader.numbers("iqi")
        item: Union[Reply, Event]
        if xid == -1:
            change, state = reader.numbers("ii")
            assert state == 3
            self.event_zxid = zxid
            item = Event(Change(change), reader.text())
        else:
            awaited, request = self._awaited.popleft()
            assert xid == awaited
            self.last_zxid = max(self.last_zxid, zxid)
            item = Reply(Error(error), None if error else request.parse(reader), zxid)
        assert reader.left == 0
        return item

    def read_all(self) -> list[Union[Reply, Event]]:
        """Everything up to the last awaited reply."""
        items = []
        while self._awaited:
            items.append(self.read())
        return items

    def replies(self) -> list[Reply]:
        """All awaited replies. The events among them are kept for `events`."""
        items = self.read_all()
        self._events += [item for item in items if isinstance(item, Event)]
        return [item for item in items if isinstance(item, Reply)]

    def ask(self, request: Request) -> Reply:
        self.send(request)
        return self.replies()[-1]

    def error(self, request: Request) -> Error:
        return self.ask(request).error

    def do(self, *requests: Request) -> Any:
        """The last one's value. All must succeed."""
        self.send(*requests)
        replies = self.replies()
        assert not any(reply.error for reply in replies), replies
        return replies[-1].value

    def events(self) -> list[Event]:
        """The events not returned before, of every write that has been answered to anyone."""
        self.do(frames.sync())
        events, self._events = self._events, []
        return events

    def read_to_end(self) -> bytes:
        """Waits for the server to close the connection."""
        rest = b""
        with suppress(ConnectionResetError):
            while piece := self._input.read1():
                rest += piece
        return rest

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def _read_frame(self) -> Reader:
        return Reader(self._read_exactly(Reader(self._read_exactly(4)).count()))

    def _read_exactly(self, size: int) -> bytes:
        data: Optional[bytes] = None
        with suppress(ConnectionResetError):
            data = self._input.read(size)
        if data is None or len(data) < size:
            raise Closed
        return data


def word(port: int, text: str, timeout: float = PATIENCE_S) -> str:
    """The answer to a four-letter word."""
    client = RawClient(port)
    try:
        client.socket.settimeout(timeout)
        client.socket.sendall(text.encode())
        return client.read_to_end().decode()
    finally:
        client.close()
