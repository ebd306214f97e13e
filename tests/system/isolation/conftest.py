from zookeeper.conftest import connect, dial, start_kazoo  # noqa: F401
