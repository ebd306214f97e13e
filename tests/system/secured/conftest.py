import pytest

from secured.java import JavaClient
from zookeeper.conftest import apache, connect, dial, start_kazoo  # noqa: F401


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    return JavaClient(tmp_path_factory.mktemp("classes"))
