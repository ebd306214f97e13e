"""HTTPS."""

import socket
import ssl

import pytest

from coordination.calls import LONG_WAIT, MIB, await_stat, await_waiters, make_certificate, put
from support.client import CONNECTION_ERRORS
from support.ports import HOST
from support.waiting import in_background


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def start_secure(start_module_gateway, files):
    return lambda **options: start_module_gateway(
        "--tls-cert", files[0], "--tls-key", files[1], "--lease-ms", 10_000,
        tls=ssl.create_default_context(cafile=files[0]), **options)


@pytest.fixture(scope="module")
def gateway(start_secure):
    return start_secure()


@pytest.fixture(scope="module")
def follower(start_secure, gateway):
    return start_secure(database=gateway.database)


def handshake(gateway, certificate, version):
    context = ssl.create_default_context(cafile=certificate)
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = version
    with socket.create_connection((HOST, gateway.port)) as plain:
        with context.wrap_socket(plain, server_hostname=HOST) as secure:
            return secure.version()


def test_large_values_and_streams_pass(api, root):
    value = "0123456789abcdef" * (MIB // 16)
    with api.stream(f"/v1/watch{root}") as stream:
        put(api, root, value)
        assert stream.next_with_data().json["events"][0]["data"] == value
    assert api.get(f"/v1/nodes{root}?raw").text == value
    await_stat(api, "watches", 0)


def test_a_waiting_lock_is_granted(api, root):
    holder = api.open_session()
    api.post(f"/v1/locks{root}", session=holder, expect=200)
    waiter = in_background(api.post, f"/v1/locks{root}?{LONG_WAIT}", session=api.open_session())
    await_waiters(api, root, 1)
    api.delete(f"/v1/locks{root}", session=holder, expect=200)
    assert waiter.result().status == 200


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_starts_at_1_2(gateway, files):
    assert handshake(gateway, files[0], ssl.TLSVersion.TLSv1_3) == "TLSv1.3"
    assert handshake(gateway, files[0], ssl.TLSVersion.TLSv1_2) == "TLSv1.2"
    for version in (ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1):
        with pytest.raises(OSError) as refusal:
            handshake(gateway, files[0], version)
        assert "NO_PROTOCOLS" not in str(refusal.value), "the client itself would not try"


def test_plain_http_is_not_served(gateway):
    with pytest.raises(CONNECTION_ERRORS):
        gateway.client(tls=None).get("/v1/ping")


def test_the_url_says_https_and_so_must_an_origin(gateway):
    assert f"listening on {gateway.url}" in gateway.log
    gateway.api.get("/v1/ping", headers={"Origin": gateway.url}, expect=200)
    gateway.api.get("/v1/ping", headers={"Origin": gateway.url.replace("https", "http")},
                    expect=403)


@pytest.mark.parametrize("fault", ["no key", "missing file", "swapped", "another's key"])
def test_a_bad_certificate_stops_the_start_and_names_the_flag(start_gateway, files, tmp_path,
                                                              fault):
    certificate, key = files
    flags = {"no key": ["--tls-cert", certificate],
             "missing file": ["--tls-cert", tmp_path / "absent", "--tls-key", key],
             "swapped": ["--tls-cert", key, "--tls-key", certificate],
             "another's key": ["--tls-cert", certificate,
                               "--tls-key", make_certificate(tmp_path)[1]]}[fault]
    gateway = start_gateway(*flags, wait=False)
    assert gateway.wait_for_exit() == 2
    assert "--tls-" in gateway.log
    assert key.read_text().splitlines()[1] not in gateway.log
