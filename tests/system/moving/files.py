"""ZooKeeper's files, made by hand for what a running server does not readily write."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Mapping, Optional, Sequence

from zookeeper.frames import OPEN, Acl, Text, pack

CONTAINER = -1 << 63
TTL = -1 << 56
TIME_MS = 4_000_000_000_000  # In the future, so that no TTL runs out.
PADDING = bytes(500)

Step = tuple[int, bytes]  # A transaction's type and body.


@dataclass(frozen=True)
class Stored:
    """A node as a snapshot holds it."""

    data: Optional[bytes] = b""
    acl: Optional[Acl] = tuple(OPEN)  # None is a number that the snapshot's table lacks.
    czxid: int = 0
    mzxid: int = 0
    ctime: int = TIME_MS
    mtime: int = TIME_MS
    version: int = 0
    creates: int = 0
    aversion: int = 0
    owner: int = 0
    pzxid: int = 0


BUILT_IN = dict.fromkeys(["/", "/zookeeper", "/zookeeper/quota"], Stored())


def int64(*numbers: int) -> bytes:
    return struct.pack(f"!{len(numbers)}q", *numbers)


def snapshot(nodes: Mapping[str, Stored], sessions: Optional[Mapping[int, int]] = None) -> bytes:
    """As 3.4 writes it, with no digest and no /zookeeper/config."""
    nodes, sessions = {**BUILT_IN, **nodes}, sessions or {}
    lists = dict.fromkeys(tuple(node.acl) for node in nodes.values() if node.acl is not None)
    numbers = {acl: number for number, acl in enumerate(lists, 1)}
    parts = [b"ZKSN", pack(2), int64(-1), pack(len(sessions))]
    parts += [int64(session) + pack(timeout_ms) for session, timeout_ms in sessions.items()]
    parts += [pack(len(numbers)), *(int64(number) + pack(list(acl))
                                    for acl, number in numbers.items())]
    for path, node in nodes.items():
        parts.append(pack(path.rstrip("/"), node.data) + struct.pack(
            "!qqqqqiiiqq", 0 if node.acl is None else numbers[tuple(node.acl)], node.czxid,
            node.mzxid, node.ctime, node.mtime, node.version, node.creates, node.aversion,
            node.owner, node.pzxid))
    body = b"".join(parts) + pack("/")
    return body + int64(zlib.adler32(body)) + pack("/")


def record(zxid: int, step: Step, session: int = 1) -> bytes:
    txn = int64(session) + pack(0) + int64(zxid, TIME_MS) + pack(step[0]) + step[1]
    return int64(zlib.adler32(txn)) + pack(txn) + b"B"


def log(records: Iterable[bytes], padding: bytes = PADDING) -> bytes:
    return b"ZKLG" + pack(2) + int64(0) + b"".join(records) + padding


def create(path: str, creates: int, data: Text = b"", ephemeral: bool = False,
           acl: Acl = OPEN) -> Step:
    return 1, pack(path, data, list(acl), ephemeral, creates)


def delete(path: str) -> Step:
    return 2, pack(path)


def set_data(path: str, data: Text, version: int) -> Step:
    return 5, pack(path, data, version)


def set_acl(path: str, acl: Acl, version: int) -> Step:
    return 7, pack(path, list(acl), version)


def multi(*steps: Step) -> Step:
    return 14, pack(list(steps))


def open_session(timeout_ms: int) -> Step:
    return -10, pack(timeout_ms)


def close_session(paths: Optional[Sequence[str]] = None) -> Step:
    return -11, b"" if paths is None else pack(list(paths))


FAILURE = (-1, pack(-101))


def write(data_dir: Path, files: Mapping[str, bytes]) -> Path:
    folder = data_dir / "version-2"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return data_dir


def write_tree(data_dir: Path, nodes: Mapping[str, Stored],
               sessions: Optional[Mapping[int, int]] = None, zxid: int = 9) -> Path:
    """A snapshot, and a log that adds nothing."""
    return write(data_dir, {f"snapshot.{zxid:x}": snapshot(nodes, sessions),
                            f"log.{zxid:x}": log([record(zxid, FAILURE)])})


def password(session: int) -> bytes:
    """What ZooKeeper gives to that session."""
    state, words = session ^ 0xB3415C00 ^ 0x5DEECE66D, []
    for _ in range(4):
        state = (state * 0x5DEECE66D + 11) % (1 << 48)
        words.append(state >> 16)
    return struct.pack("<4I", *words)
