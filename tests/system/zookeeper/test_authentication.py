"""With users, only they get in."""

import signal
import time

import pytest
from kazoo.exceptions import AuthFailedError, NoAuthError
from kazoo.security import make_digest_acl_credential

from support.gateway import run_pgkeeper
from support.waiting import in_parallel
from zookeeper import frames as f
from zookeeper.frames import Error, Mode
from zookeeper.raw import word

APP, ADMIN = "app:app-password", "admin:admin-password"
# A refusal of the credentials comes under their xid.
FIRST_READ = f.get_data("/")._replace(xid=-4)


def line_for(credential):
    name, password = credential.split(":")
    return run_pgkeeper("user", name, "--password-stdin", stdin=password).stdout


@pytest.fixture(scope="module")
def users_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("users") / "users"
    file.write_text(line_for(APP))
    return file


@pytest.fixture(scope="module")
def gateway(start_module_gateway, users_file):
    return start_module_gateway("--lease-ms", 10_000, "--users-file", users_file,
                                env={"PGKEEPER_ADMIN_PASSWORD": ADMIN.partition(":")[2]},
                                auth=tuple(ADMIN.split(":")))


def test_a_stranger_reads_nothing_and_writes_nothing(gateway, connect):
    zxid = gateway.api.stats()["zxid"]
    stranger = connect(gateway)
    stranger.do(f.PING, f.auth("", "ip"))
    for request in (f.get_data("/"), f.exists("/", True), f.create("/a"), f.add_watch("/", True),
                    f.multi(f.create("/a")), f.multi_read(f.get_data("/")), f.sync(),
                    f.count_descendants("/"), f.get_ephemerals("/")):
        assert stranger.error(request) == Error.NO_AUTH
    stranger.do(f.CLOSE)
    assert stranger.read_to_end() == b""
    assert gateway.api.stats()["zxid"] == zxid


@pytest.mark.parametrize("credential", ["app:wrong", "nobody:app-password", "app", "", None])
def test_a_wrong_password_fails_and_closes(gateway, connect, credential):
    client = connect(gateway)
    client.do(f.auth(credential))
    assert client.error(FIRST_READ) == Error.AUTH_FAILED
    assert client.read_to_end() == b""


@pytest.mark.parametrize("other", ["other:secret", "app:for-an-acl"])
def test_the_order_of_credentials_does_not_matter(gateway, connect, dial, other):
    first = connect(gateway)
    first.do(f.auth(other), f.auth(APP))
    acl = [(f.ALL, "digest", make_digest_acl_credential(*other.split(":")))]
    path = first.do(f.create("/order-", mode=Mode.SEQUENTIAL, acl=acl))
    second = dial(gateway)
    second.resume(first)
    second.do(f.auth(other), f.auth(APP), f.get_data(path))


def test_kazoo_learns_of_a_wrong_password_at_its_first_request(gateway, start_kazoo):
    with pytest.raises(AuthFailedError):
        start_kazoo(gateway, auth_data=[("digest", "app:wrong")]).get("/")


def test_the_pings_of_a_resumed_session_renew_it_before_it_authenticates(gateway, connect, dial):
    first = connect(gateway, timeout_ms=2000)
    first.do(f.auth(APP))
    second = dial(gateway)
    second.resume(first)
    for _ in range(30):
        second.do(f.PING)
        time.sleep(0.1)
    second.do(f.auth(APP), f.get_data("/"))


def test_a_flag_admits_anonymous_clients_under_the_acls(start_gateway, users_file, connect):
    gateway = start_gateway("--users-file", users_file, "--zk-allow-anonymous",
                            "--zk-words", "MNTR, dump", "--zk-ensemble-names", "blue, green")
    app, anonymous = connect(gateway), connect(gateway)
    app.do(f.auth(APP), f.create("/apps", acl=[(f.ALL, "auth", "")]))
    anonymous.do(f.create("/open"), f.auth("app:guess"), f.auth("green", "ensemble"))
    assert anonymous.error(f.get_data("/apps")) == Error.NO_AUTH
    gateway.api.get("/v1/nodes/open", expect=401)
    assert "zk_version" in word(gateway.zk_port, "mntr")
    assert "Sessions" in word(gateway.zk_port, "dump")
    assert "not executed" in word(gateway.zk_port, "cons")
    anonymous.send(f.auth("red", "ensemble"))
    assert anonymous.read_to_end() == b""


def test_a_user_gets_in_with_requests_right_behind_the_handshake(gateway, dial):
    client = dial(gateway)
    client.socket.sendall(f.handshake() + client.encode(
        f.auth(APP), f.create2("/mine", mode=Mode.EPHEMERAL, acl=[(f.ALL, "auth", "")]),
        f.get_acl("/mine")))
    grant = client.read_grant()
    admitted, created, acl = client.replies()
    assert (admitted.error, created.value[1].owner) == (Error.OK, grant.session_id)
    assert acl.value[0] == [(f.ALL, "user", "app")]
    assert gateway.api.get("/v1/history/mine")["events"][0]["user"] == "app"
    assert "app-password" not in gateway.log


def test_a_resumed_session_must_authenticate_again(gateway, connect, dial):
    first = connect(gateway)
    first.do(f.auth(APP))
    second = dial(gateway)
    assert second.resume(first) == first.grant
    assert second.error(f.get_data("/")) == Error.NO_AUTH
    second.do(f.auth(APP), f.get_data("/"))
    third = dial(gateway)
    third.resume(second)
    assert third.error(f.set_watches(0, ["/"], [], [])) == Error.NO_AUTH
    assert third.read_to_end() == b""


def test_later_credentials_are_identities_and_admins_pass_every_acl(gateway, connect):
    owner, app, admin = (connect(gateway) for _ in range(3))
    owner.do(f.auth(ADMIN), f.create("/admins", acl=[(f.ALL, "user", "admin")]))
    app.do(f.auth(APP), f.auth("admin:guess"), f.create("/apps", acl=[(f.ALL, "user", "app")]))
    assert app.error(f.get_data("/admins")) == Error.NO_AUTH
    admin.do(f.auth(ADMIN), f.get_data("/apps"))


def test_kazoo_gets_in_with_its_auth_data(gateway, start_kazoo):
    assert start_kazoo(gateway, auth_data=[("digest", APP)]).create("/kazoo") == "/kazoo"
    late = start_kazoo(gateway)
    with pytest.raises(NoAuthError):
        late.get("/kazoo")
    late.add_auth("digest", APP)
    assert late.get("/kazoo")[0] == b""


def test_only_three_words_are_served(gateway):
    assert [word(gateway.zk_port, text) for text in ("ruok", "isro")] == ["imok", "rw"]
    assert "Mode: standalone" in word(gateway.zk_port, "srvr")
    for text in "stat mntr cons envi conf srst crst wchs".split():
        assert "not in the whitelist" in word(gateway.zk_port, text)
    for text in "dump wchc wchp".split():
        assert "authentication is on" in word(gateway.zk_port, text)


def test_a_reload_drops_only_those_whom_it_removes(gateway, users_file, connect):
    def reload(text):
        reloads = gateway.log.count("users")
        users_file.write_text(text)
        gateway.signal(signal.SIGHUP)
        gateway.wait_for_log(f"(?s)(users.*?){{{reloads + 1}}}")

    kept = users_file.read_text()
    reload(kept + line_for("temp:temp-password"))
    app, temp = connect(gateway), connect(gateway)
    app.do(f.auth(APP))
    temp.do(f.auth("temp:temp-password"))
    reload(kept)
    assert temp.read_to_end() == b""
    app.do(f.get_data("/"))


def test_a_burst_of_wrong_passwords_delays_a_user_but_does_not_fail_it(gateway, connect):
    credentials = [f"app:guess{n}" for n in range(40)] + [APP]

    def read_with(credential):
        client = connect(gateway)
        client.do(f.auth(credential))
        return client.error(FIRST_READ)

    assert in_parallel(read_with, credentials) == [Error.AUTH_FAILED] * 40 + [Error.OK]
