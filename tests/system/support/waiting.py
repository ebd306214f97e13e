"""Waiting for a condition, and running calls side by side."""

import threading
import time
from concurrent.futures import Future
from typing import Any, Callable, Iterable, Optional, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

# Generous, because a sanitized build on a busy machine is many times slower.
PATIENCE_S = 60.0


def eventually(probe: Callable[[], Optional[T]], what: str = "", timeout: float = PATIENCE_S) -> T:
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or probe}; last saw {found!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return found


def in_background(call: Callable[..., T], *args: Any, **kwargs: Any) -> "Future[T]":
    """Starts the call on a thread of its own. `result()` gives its value or raises its error."""
    future: "Future[T]" = Future()

    def run() -> None:
        try:
            future.set_result(call(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    # A daemon, or a call that waits for a dead gateway would keep Python from exiting.
    threading.Thread(target=run, daemon=True).start()
    return future


def in_parallel(call: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Calls `call` on every item at once, and returns the results in order."""
    return [future.result() for future in [in_background(call, item) for item in items]]
