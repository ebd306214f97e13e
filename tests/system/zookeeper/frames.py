"""ZooKeeper's requests as bytes, and its replies as values, written apart from the server's."""

import struct
from enum import IntEnum
from typing import Any, Callable, NamedTuple, Optional, Sequence, Union

Text = Union[str, bytes, None]
Acl = Sequence[tuple[int, Text, Text]]

READ, WRITE, CREATE, DELETE, ADMIN, ALL = 1, 2, 4, 8, 16, 31
OPEN = [(ALL, "world", "anyone")]
FRAME_BYTES_MAX = 0xFFFFF


class Mode(IntEnum):
    PERSISTENT, EPHEMERAL, SEQUENTIAL, EPHEMERAL_SEQUENTIAL, CONTAINER, TTL = range(6)


class Change(IntEnum):
    CREATED, DELETED, DATA, CHILDREN = range(1, 5)


class Watcher(IntEnum):
    CHILDREN, DATA, ANY, PERSISTENT, RECURSIVE = range(1, 6)


class Error(IntEnum):
    OK = 0
    RUNTIME_INCONSISTENCY = -2
    MARSHALLING = -5
    UNIMPLEMENTED = -6
    BAD_ARGUMENTS = -8
    NO_NODE = -101
    NO_AUTH = -102
    BAD_VERSION = -103
    NO_CHILDREN_FOR_EPHEMERALS = -108
    NODE_EXISTS = -110
    NOT_EMPTY = -111
    SESSION_EXPIRED = -112
    INVALID_ACL = -114
    AUTH_FAILED = -115
    NO_WATCHER = -121
    RECONFIG_DISABLED = -123
    QUOTA_EXCEEDED = -125


class Stat(NamedTuple):
    czxid: int
    mzxid: int
    ctime: int
    mtime: int
    version: int
    cversion: int
    aversion: int
    owner: int
    data_length: int
    num_children: int
    pzxid: int


class Reader:
    def __init__(self, frame: bytes) -> None:
        self._frame = frame
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._frame) - self._at

    def numbers(self, layout: str) -> tuple[Any, ...]:
        fields = struct.unpack_from("!" + layout, self._frame, self._at)
        self._at += struct.calcsize("!" + layout)
        return fields

    def nothing(self) -> None:
        return None

    def count(self) -> int:
        return int(self.numbers("i")[0])

    def data(self) -> Optional[bytes]:
        size = self.count()
        return None if size < 0 else bytes(self.numbers(f"{size}s")[0])

    def text(self) -> str:
        return (self.data() or b"").decode()

    def stat(self) -> Stat:
        return Stat(*self.numbers("qqqqiiiqiiq"))

    def names(self) -> list[str]:
        return sorted(self.text() for _ in range(self.count()))

    def acl(self) -> list[tuple[int, str, str]]:
        return [(self.count(), self.text(), self.text()) for _ in range(self.count())]

    def identities(self) -> list[tuple[str, str]]:
        return sorted((self.text(), self.text()) for _ in range(self.count()))

    def results(self) -> list[Any]:
        results = []
        while not (header := self.numbers("i?i"))[1]:
            results.append(Error(self.count()) if header[0] == -1 else _IN_MULTI[header[0]](self))
        return results


Parser = Callable[[Reader], Any]


def _with_stat(first: Parser) -> Parser:
    return lambda reader: (first(reader), reader.stat())


_IN_MULTI: dict[int, Parser] = {
    1: Reader.text, 2: Reader.nothing, 4: _with_stat(Reader.data), 5: Reader.stat,
    8: Reader.names, 13: Reader.nothing, 15: _with_stat(Reader.text),
}


class Request(NamedTuple):
    opcode: int
    body: bytes = b""
    parse: Parser = Reader.nothing
    xid: Optional[int] = None  # Some requests have one reserved for them.

    def frame(self, xid: int = 1) -> bytes:
        return pack(struct.pack("!ii", self.xid or xid, self.opcode) + self.body)


def pack(*fields: Any) -> bytes:
    """A bool is a byte and an int an int32; text, bytes and lists go behind their length."""
    return b"".join(map(_pack_field, fields))


def _pack_field(field: Any) -> bytes:
    if field is None:
        return pack(-1)
    if isinstance(field, int):
        return struct.pack("!?" if isinstance(field, bool) else "!i", field)
    if isinstance(field, tuple):
        return pack(*field)
    if isinstance(field, list):
        return pack(len(field), *field)
    raw = field.encode() if isinstance(field, str) else field
    return pack(len(raw)) + bytes(raw)


def _int64(number: int) -> bytes:
    return struct.pack("!q", number)


def handshake(timeout_ms: int = 30_000, session_id: int = 0, password: bytes = bytes(16),
              last_zxid: int = 0, read_only_byte: bool = True) -> bytes:
    fields = struct.pack("!iqiq", 0, last_zxid, timeout_ms, session_id) + pack(password)
    return pack(fields + b"\0" * read_only_byte)


def create(path: Text, data: Text = b"", mode: int = Mode.PERSISTENT,
           acl: Optional[Acl] = OPEN) -> Request:
    return Request(1, pack(path, data, acl, mode), Reader.text)


def create2(path: Text, data: Text = b"", mode: int = Mode.PERSISTENT, acl: Acl = OPEN) -> Request:
    opcode = 19 if mode == Mode.CONTAINER else 15
    return Request(opcode, pack(path, data, acl, mode), _with_stat(Reader.text))


def create_ttl(path: Text, ttl_ms: int, mode: int = Mode.TTL) -> Request:
    return Request(21, pack(path, b"", OPEN, mode) + _int64(ttl_ms), _with_stat(Reader.text))


def delete(path: Text, version: int = -1) -> Request:
    return Request(2, pack(path, version))


def exists(path: Text, watch: bool = False) -> Request:
    return Request(3, pack(path, watch), Reader.stat)


def get_data(path: Text, watch: bool = False) -> Request:
    return Request(4, pack(path, watch), _with_stat(Reader.data))


def set_data(path: Text, data: Text = b"", version: int = -1) -> Request:
    return Request(5, pack(path, data, version), Reader.stat)


def get_acl(path: Text) -> Request:
    return Request(6, pack(path), _with_stat(Reader.acl))


def set_acl(path: Text, acl: Acl, version: int = -1) -> Request:
    return Request(7, pack(path, acl, version), Reader.stat)


def get_children(path: Text, watch: bool = False) -> Request:
    return Request(8, pack(path, watch), Reader.names)


def sync(path: Text = "/") -> Request:
    return Request(9, pack(path), Reader.text)


def get_children2(path: Text, watch: bool = False) -> Request:
    return Request(12, pack(path, watch), _with_stat(Reader.names))


def check(path: Text, version: int = -1) -> Request:
    return Request(13, pack(path, version))


def multi(*ops: Request) -> Request:
    body = b"".join(pack(op.opcode, False, -1) + op.body for op in ops)
    return Request(14, body + pack(-1, True, -1), Reader.results)


def multi_read(*ops: Request) -> Request:
    return multi(*ops)._replace(opcode=22)


def check_watches(path: Text, kind: int) -> Request:
    return Request(17, pack(path, kind))


def remove_watches(path: Text, kind: int) -> Request:
    return Request(18, pack(path, kind))


def auth(credential: Text, scheme: Text = "digest") -> Request:
    return Request(100, pack(0, scheme, credential), xid=-4)


def set_watches(last_zxid: int, *lists: list[str]) -> Request:
    """Takes the data, exist and child lists, and perhaps the persistent and recursive ones."""
    return Request(101 if len(lists) == 3 else 105, _int64(last_zxid) + pack(*lists), xid=-8)


def get_ephemerals(prefix: Text) -> Request:
    return Request(103, pack(prefix), Reader.names)


def count_descendants(path: Text) -> Request:
    return Request(104, pack(path), Reader.count)


def add_watch(path: Text, recursive: bool = False) -> Request:
    return Request(106, pack(path, int(recursive)), Reader.count)


PING = Request(11, xid=-2)
CLOSE = Request(-11)
WHO_AM_I = Request(107, parse=Reader.identities)
RECONFIG = Request(16, pack(None, None, "server.1=127.0.0.1:1:2") + _int64(-1))
