"""What the clients of both ports have in common: the nodes, the mix of calls, and the pace."""

import itertools
import random
import threading
from abc import ABC, abstractmethod
from typing import Optional

from faults.history import Consistency, History, Node, Step

DATA = "/data"
REGISTERS = [f"{DATA}/a", f"{DATA}/b", f"{DATA}/c"]
TRANSIENT = f"{DATA}/transient"  # Comes and goes.
GUARDED = f"{DATA}/guarded"  # Written only under the lock.
PROBED = f"{DATA}/probed"  # Written to see that writes work again.
LOCK = "/lock"
INITIAL_NODES = [DATA, *REGISTERS, GUARDED, PROBED, LOCK]
MEAN_PAUSE_S = 0.02


class Actor(ABC):
    """A client on a thread of its own, with its own stream of random numbers."""

    def __init__(self, name: str, seed: int, history: History) -> None:
        self.name = name
        self.random = random.Random(f"{seed} {name}")
        self.history = history
        self.stopping = threading.Event()
        self._values = itertools.count()

    @abstractmethod
    def act(self) -> None:
        """Makes a call or a few, and records them."""

    @abstractmethod
    def close(self) -> None:
        """Drops its connections."""

    def run(self) -> None:
        try:
            while not self.stopping.wait(self.random.uniform(0, 2 * MEAN_PAUSE_S)):
                self.act()
        finally:
            self.close()

    def new_value(self) -> str:
        return f"{self.name}#{next(self._values)}"


class Caller(Actor):
    """An actor that can read and write, whatever the protocol."""

    weak_consistency: Consistency

    @abstractmethod
    def read(self, path: str, consistency: Consistency) -> Optional[Node]:
        """None if the node is missing or the call failed."""

    @abstractmethod
    def write(self, steps: list[Step]) -> str:
        """Returns the outcome."""

    def use_registers(self) -> None:
        path, other = self.random.sample([*REGISTERS, TRANSIENT], 2)
        consistency = self.random.choice([Consistency.LINEARIZABLE, self.weak_consistency])
        node = self.read(path, consistency)
        version = node.version if node else 0
        value = self.new_value()
        choices = [[Step("set", path, value)],
                   [Step("set", path, value, version)],
                   [Step("check", path, None, version), Step("set", other, value)],
                   [Step("set", path, self.new_value(), version), Step("set", other, value)],
                   [Step("create", TRANSIENT, value)],
                   [Step("delete", TRANSIENT), Step("set", REGISTERS[0], value)]]
        # Some only read, or all would soon be waiting for a commit and none would see stale data.
        if self.random.random() < 0.6:
            self.write(self.random.choice(choices))

    def write_guarded(self, lock_node: str) -> None:
        self.write([Step("check", lock_node), Step("set", GUARDED, self.new_value())])
