"""Runs the test suite of the installed kazoo client against a server on 127.0.0.1.

    kazoo_suite.py PORT [SHARD SHARDS]

kazoo's harness would start a ZooKeeper ensemble; this points it at PORT. Each test works under a
chroot of its own and mostly waits, so shards can run side by side.
"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import kazoo.testing.harness
import pytest

FILES = ("barrier cache client connection counter election interrupt lease lock partitioner party "
         "queue watchers").split()
# These stop, start or reconfigure members of an ensemble that the harness owns.
NEED_OWN_ENSEMBLE = ["TestReconfig", "TestReadOnlyMode", "test_update_host_list",
                     "test_request_queuing"]
NEVER_CONNECT = ["TestClientConstructor", "TestSessionCallbacks", "TestCallbacks"]
# It gives three threads 0.2 s each, which a busy machine overruns with any server.
TIMED = ["test_concurrent_execution"]


class Shard:
    def __init__(self, number: int = 0, count: int = 1) -> None:
        self._share = slice(number, None, count)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = items[self._share]


def main(port: int, *shard: int) -> int:
    cluster = [SimpleNamespace(running=True, client_port=port, address=f"127.0.0.1:{port}")]
    kazoo.testing.harness.get_global_cluster = lambda: cluster
    os.environ["ZOOKEEPER_VERSION"] = "3.8.0"
    tests = Path(kazoo.__file__).parent / "tests"
    wanted = " and ".join(f"not {name}" for name in NEED_OWN_ENSEMBLE + NEVER_CONNECT + TIMED)
    options = ["-q", "-p", "no:cacheprovider", "--timeout=60", "--disable-warnings", "-k", wanted]
    files = [str(tests / f"test_{name}.py") for name in FILES]
    return int(pytest.main(options + files, plugins=[Shard(*shard)]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
