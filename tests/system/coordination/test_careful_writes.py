"""Heartbeats, a subtree's ACL, conditions beyond one version, and who may see a replay."""

import http.client

import pytest

from coordination.calls import anyone, children, digest, entry, multi, outcome, put, set_acl
from support.client import Client
from support.ports import HOST
from support.waiting import eventually

ANN = ("ann", "secret")
REFUSED, STALE = (403, "no_auth"), (412, "bad_version")


def acls(api, root):
    page = api.get(f"/v1/nodes{root}?recursive&acl", auth=ANN, expect=200).json
    return [node["acl"] for node in (page, *page["descendants"])]


def test_a_put_with_a_ttl_is_a_heartbeat(api, root):
    beat = f"/v1/nodes{root}/hosts/a?parents&ttl_ms=600000"
    first, second = api.put(beat, "up", expect=201), api.put(beat, "still up", expect=200)
    assert (second["ttl_ms"], second["stat"]["czxid"]) == (600000, first.zxid)
    assert api.put(f"/v1/nodes{root}/hosts/a")["ttl_ms"] == 600000
    multi(api, {"op": "put", "path": f"{root}/hosts/a", "ttl_ms": 1}, expect=200)
    eventually(lambda: not children(api, f"{root}/hosts"), "the node to lapse")


def test_another_ttl_makes_the_node_anew_with_its_acl(api, root):
    node = f"/v1/nodes{root}/a"
    api.put(f"{node}?ttl_ms=600000", expect=201)
    set_acl(api, f"{root}/a", anyone("crw"))
    assert api.put(f"{node}?ttl_ms=700000", expect=201)["ttl_ms"] == 700000
    assert acls(api, f"{root}/a") == [[anyone("crw")]]
    put(api, f"{root}/a/child")
    assert outcome(api.put(f"{node}?ttl_ms=600000")) == (409, "not_empty")


def test_a_ttl_is_never_put_on_another_kind_of_node(api, root):
    assert outcome(api.put(f"/v1/nodes{root}?ttl_ms=1")) == (409, "node_exists")
    assert outcome(api.put(f"/v1/nodes{root}/a?ttl_ms=1&ephemeral")) == (400, "bad_request")


def test_an_acl_is_set_on_a_whole_subtree_or_on_none_of_it(api, root):
    put(api, f"{root}/a/b", "kept")
    api.post(f"/v1/nodes{root}/e?ephemeral", session=api.open_session(), expect=201)
    set_acl(api, f"{root}/a/b", digest(ANN))
    before, target, body = acls(api, root), f"/v1/acl{root}?recursive", {"acl": [anyone("r")]}
    refused = api.put(target, json=body)
    assert (outcome(refused), refused["path"], acls(api, root)) == (REFUSED, f"{root}/a/b", before)

    key = {"Idempotency-Key": root}
    done = api.put(target, json=body, auth=ANN, headers=key, expect=200)
    assert (done["changed"], acls(api, root)) == (4, [[anyone("r")]] * 4)
    assert api.put(target, json=body, auth=ANN, headers=key).json == done.json
    events = api.get(f"/v1/watch{root}?recursive&after={done.zxid - 1}")["events"]
    assert [(event["type"], event["zxid"]) for event in events] == [("acl", done.zxid)] * 4
    assert api.get(f"/v1/nodes{root}/a/b")["data"] == "kept"


def test_a_multi_sets_acls_on_what_it_has_made(api, root):
    made = {"op": "create", "path": f"{root}/a/b", "parents": True}
    shut = {"op": "set_acl", "path": f"{root}/a", "recursive": True, "acl": [anyone("r")]}
    assert outcome(multi(api, made, {**shut, "if_version": 1})) == STALE
    assert outcome(multi(api, made, {"op": "set_acl", "path": root})) == (400, "bad_request")
    assert multi(api, made, shut)["results"][1]["changed"] == 2
    assert acls(api, root) == [[anyone()], [anyone("r")], [anyone("r")]]


def test_a_listed_acl_hides_digests_from_who_may_not_set_it(api, root):
    put(api, f"{root}/a")
    set_acl(api, f"{root}/a", anyone("r"), digest(ANN))
    masked = {"acl": [anyone("r"), entry("digest", "ann:x")], "acl_masked": True}
    for shown in (api.get(f"/v1/nodes{root}/a?acl").json,
                  api.get(f"/v1/nodes{root}?recursive&acl")["descendants"][0],
                  api.get(f"/v1/history{root}/a?acl")["events"][0]):
        assert masked.items() <= shown.items()
    assert acls(api, f"{root}/a") == [[anyone("r"), digest(ANN)]]


@pytest.mark.parametrize("method, route, body", [
    ("DELETE", "nodes", None), ("PUT", "acl", {"acl": [anyone()]})])
def test_a_recursive_write_takes_only_the_nodes_that_were_seen(api, root, method, route, body):
    def write(seen):
        return api.request(method, f"/v1/{route}{root}?recursive&if_existed_at={seen}", json=body)

    seen = put(api, f"{root}/a/b")
    newer = put(api, f"{root}/a/b/c")
    put(api, f"{root}/a", "values may change")
    refused = write(seen)
    assert (outcome(refused), refused["path"]) == (STALE, f"{root}/a/b/c")
    assert write(newer).status == 200


def test_a_node_that_was_made_again_is_not_the_one_seen(api, root):
    seen = put(api, f"{root}/a")
    api.delete(f"/v1/nodes{root}/a", expect=200)
    assert outcome(api.put(f"/v1/nodes{root}/a?if_existed_at={seen}")) == (404, "no_node")
    put(api, f"{root}/a")
    assert outcome(api.put(f"/v1/nodes{root}/a?if_existed_at={seen}")) == STALE
    assert outcome(api.put(f"/v1/nodes{root}/a?if_existed_at=0")) == STALE


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_if_match_takes_a_list(api, root, method):
    def write(tags, path="a", key=None):
        headers = {"If-Match": tags, **({"Idempotency-Key": key} if key else {})}
        return api.request(method, f"/v1/nodes{root}/{path}", headers=headers)

    mzxid = put(api, f"{root}/a")
    assert outcome(write(f'"1", "{mzxid + 1}", W/"{mzxid}"')) == STALE
    assert outcome(write('"1", "2"', "none")) == (404, "no_node")
    assert write(f'"other","1", "{mzxid}" ,"{mzxid + 9}"', key=root).status == 200
    assert outcome(write('"1", "2"', key=root)) == (422, "idempotency_mismatch")


class Neighbour(Client):
    """Calls from another address of loopback."""

    def _connect(self):
        return http.client.HTTPConnection(HOST, self.port, source_address=("127.0.0.2", 0))


@pytest.mark.parametrize("ops", [
    lambda root: [{"op": "get", "path": f"{root}/secret"}],
    lambda root: [{"op": "put", "path": f"{root}/secret"}],
    lambda root: [{"op": "get", "path": f"{root}/secret"},
                  {"op": "delete", "path": f"{root}/secret"}],
    lambda root: [{"op": "get", "path": root, "recursive": True},
                  {"op": "delete", "path": f"{root}/secret"}],
], ids=["read", "written", "taken", "listed"])
def test_a_replay_is_not_shown_to_a_caller_that_an_acl_refuses(api, root, ops):
    put(api, f"{root}/secret", "hunter2")
    set_acl(api, f"{root}/secret", entry("ip", HOST))
    request = [{"op": "create", "path": f"{root}/job-", "sequential": True}, *ops(root)]
    key = {"Idempotency-Key": root}
    first = multi(api, *request, headers=key, expect=200)
    with Neighbour(api.port) as neighbour:
        assert outcome(multi(neighbour, *request, headers=key)) == REFUSED
    assert multi(api, *request, headers=key).json == first.json
    assert sum(name.startswith("job-") for name in children(api, root)) == 1


def test_an_anonymous_retry_from_another_address_is_not_applied_twice(api, root):
    target, key = f"/v1/nodes{root}/job-?sequential", {"Idempotency-Key": root}
    first = api.post(target, headers=key, expect=201)
    with Neighbour(api.port) as neighbour:
        assert neighbour.post(target, headers=key).json == first.json


def test_a_replay_shows_no_value_that_has_been_shut_since(api, root):
    put(api, f"{root}/a", "hunter2")
    read, key = {"op": "get", "path": root, "recursive": True}, {"Idempotency-Key": root}
    multi(api, read, headers=key, expect=200)
    set_acl(api, f"{root}/a", digest(ANN))
    assert outcome(multi(api, read, headers=key)) == REFUSED
