from zookeeper.conftest import connect, dial, start_kazoo

__all__ = ["connect", "dial", "start_kazoo"]
