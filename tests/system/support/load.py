"""Clients that keep going in the background while a test does harm."""

import itertools
import secrets
import threading
from collections import Counter
from concurrent.futures import Future
from typing import Any, Callable, Optional, Sequence

from support.client import CONNECTION_ERRORS, Client, Reply
from support.gateway import Gateway
from support.trees import dump_tree
from support.waiting import PATIENCE_S, eventually, in_background


def attempt(call: Callable[..., Reply], *args: Any, **options: Any) -> Optional[Reply]:
    """None if the connection failed."""
    try:
        return call(*args, **options)
    except CONNECTION_ERRORS:
        return None


def until_served(call: Callable[..., Reply], *args: Any, **options: Any) -> Reply:
    """Repeats the request until the reply is neither 503 nor 504."""
    def served() -> Optional[Reply]:
        reply = attempt(call, *args, **options)
        return reply if reply and reply.status < 500 else None

    return eventually(served, f"{args} to be served")


class _Background:
    """A thread for each client, which calls `step` until the `with` block ends."""

    def __init__(self, clients: Sequence[Client], step: Callable[[Client], float]) -> None:
        self._stopping = threading.Event()
        self._runs: list[Future[None]] = [in_background(self._repeat, step, client)
                                          for client in clients]

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for run in self._runs:
            run.result(PATIENCE_S)

    def _repeat(self, step: Callable[[Client], float], client: Client) -> None:
        while not self._stopping.wait(step(client)):
            pass


class Writers(_Background):
    """Each write creates a new node, so the tree shows exactly which were made."""

    def __init__(self, *gateways: Gateway, each: int = 4) -> None:
        self.acknowledged: dict[str, Any] = {}  # Path -> stat.
        self.refused: set[str] = set()
        self.statuses: Counter[Optional[int]] = Counter()
        self._prefix = f"/written-{secrets.token_hex(3)}-"
        self._numbers = itertools.count()
        super().__init__([gateway.client(validate=False) for gateway in gateways] * each,
                         self._write)

    def wait_for(self, count: int = 50) -> None:
        """Until so many more writes have been acknowledged."""
        goal = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= goal, f"{count} more writes")

    def verify(self, gateway: Gateway) -> None:
        """Every acknowledged write is there as it was answered, and no refused one is."""
        until_served(gateway.api.get, "/v1/ping")
        tree = dump_tree(gateway.client(validate=False))
        assert self.acknowledged and set(self.statuses) <= {201, 503, 504, None}, self.statuses
        for path, stat in self.acknowledged.items():
            assert path in tree, f"{path} was acknowledged at zxid {stat['czxid']}, and is lost"
            assert (tree[path]["data"], tree[path]["stat"]) == (path, stat)
        assert not self.refused & tree.keys(), "writes were made although they got a 503"

    def _write(self, client: Client) -> float:
        path = f"{self._prefix}{next(self._numbers)}"
        reply = attempt(client.post, f"/v1/nodes{path}", path)
        self.statuses[reply.status if reply else None] += 1
        if reply and reply.status == 201:
            self.acknowledged[path] = reply["stat"]
            return 0.002
        if reply and reply.status == 503:
            self.refused.add(path)
        return 0.02


class LockHolder(_Background):
    """Holds a lock in a short session, which it keeps renewing at each of the gateways."""

    TIMEOUT_S = 2.0
    LOCK = "/v1/locks/held"

    def __init__(self, *gateways: Gateway) -> None:
        self.token = gateways[0].api.open_session(int(self.TIMEOUT_S * 1000))
        super().__init__([gateway.client(validate=False, timeout=0.5) for gateway in gateways],
                         self._renew)
        self.grant = gateways[0].api.post(self.LOCK, session=self.token, expect=200).json

    def verify(self, gateway: Gateway) -> None:
        """The session lives, and has held the lock all along."""
        assert until_served(gateway.api.post, "/v1/ping", session=self.token).status == 200
        holder = until_served(gateway.api.get, self.LOCK)["holder"]
        assert (holder["node"], holder["fence"]) == (self.grant["node"], self.grant["fence"])

    def _renew(self, client: Client) -> float:
        attempt(client.post, "/v1/ping", session=self.token)
        return 0.1
