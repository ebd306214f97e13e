import secrets
from contextlib import ExitStack

import pytest
from kazoo.client import KazooClient

from support.waiting import PATIENCE_S
from zookeeper import frames
from zookeeper.apache import ApacheZooKeeper
from zookeeper.raw import RawClient


@pytest.fixture(scope="session")
def apache(tmp_path_factory):
    server = ApacheZooKeeper(tmp_path_factory.mktemp("apache"))
    yield server
    server.stop()


@pytest.fixture
def server(request):
    """The module's gateway, or whichever server the test is parametrised with."""
    return request.getfixturevalue(getattr(request, "param", "gateway"))


def pytest_generate_tests(metafunc):
    """A test that uses `like_apache` runs on Apache ZooKeeper too, which so vouches for it."""
    if "like_apache" in metafunc.fixturenames:
        judge = pytest.param("apache", marks=pytest.mark.release_only)
        metafunc.parametrize("server", ["gateway", judge], indirect=True)


@pytest.fixture
def like_apache(server):
    return server


@pytest.fixture
def dial():
    """Opens connections, and sends nothing on them."""
    with ExitStack() as stack:
        def open_connection(server):
            client = RawClient(server.zk_port)
            stack.callback(client.close)
            return client

        yield open_connection


@pytest.fixture
def connect(dial):
    """Opens connections that have a new session."""
    def open_session(server, timeout_ms=120_000):
        client = dial(server)
        assert client.greet(timeout_ms=timeout_ms).session_id
        return client

    return open_session


@pytest.fixture
def zk(connect, server):
    return connect(server)


@pytest.fixture
def base(zk):
    """The path of a new node on `server`."""
    return zk.do(frames.create("/" + secrets.token_hex(6)))


@pytest.fixture
def start_kazoo():
    with ExitStack() as stack:
        def start(*servers, **options):
            hosts = ",".join(server.zk_address for server in servers)
            client = KazooClient(hosts, **{"timeout": 30, **options})
            stack.callback(client.close)
            stack.callback(client.stop)
            client.start(PATIENCE_S)
            return client

        yield start
