"""Reads Server-Sent Events."""

import json
import socket
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPResponse, IncompleteRead
from typing import Any, Iterator, Optional


@dataclass
class Message:
    id: Optional[int] = None
    event: str = "message"
    data: Optional[str] = None  # None in a message that only moves the cursor.

    @property
    def json(self) -> Any:
        assert self.data is not None, f"{self} has no data"
        return json.loads(self.data)


class EventStream:
    """Iterating gives every message, until the server ends the stream or dies."""

    def __init__(self, sock: socket.socket, response: HTTPResponse) -> None:
        self.socket = sock
        self.headers = response.headers
        self.last_id: Optional[int] = None
        self._response = response

    def __iter__(self) -> Iterator[Message]:
        return self

    def __next__(self) -> Message:
        message = Message()
        while (line := self._read_line()) or message == Message():
            field, _, value = line.partition(":")
            value = value.removeprefix(" ")
            if field == "id":
                message.id = int(value)
            elif field == "event":
                message.event = value
            elif field == "data":
                message.data = value if message.data is None else f"{message.data}\n{value}"
        if message.id is not None:
            self.last_id = message.id
        return message

    def next_with_data(self) -> Message:
        message = next((message for message in self if message.data is not None), None)
        assert message, "the stream ended"
        return message

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._response.close()
        self.socket.close()

    def __enter__(self) -> "EventStream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_line(self) -> str:
        try:
            line = self._response.readline()
        except (IncompleteRead, ConnectionError):
            raise StopIteration from None
        if not line.endswith(b"\n"):
            raise StopIteration
        return line.decode().rstrip("\r\n")
