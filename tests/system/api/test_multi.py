"""Several ops as one transaction."""

from urllib.parse import urlencode

import pytest

from api.checks import assert_refused, node
from coordination.calls import children, digest, multi, put


def test_each_op_sees_the_earlier_ones_and_all_share_a_zxid(api, root):
    path = f"{root}/a"
    zxid = put(api, f"{root}/old/below") + 1
    reply = multi(api,
                  {"op": "check", "path": path, "exists": False},
                  {"op": "put", "path": path, "data": "é"},
                  {"op": "get", "path": path},
                  {"op": "set", "path": path, "data": "AAE=", "encoding": "base64"},
                  {"op": "check", "path": path, "if_version": 1, "if_mzxid": zxid},
                  {"op": "create", "path": f"{path}/job-", "sequential": True, "ttl_ms": 900_000},
                  {"op": "put", "path": root},
                  {"op": "delete", "path": f"{root}/old", "recursive": True}, expect=200)
    results = reply["results"]
    stats = [result.pop("stat") for result in results[1:-1]]
    assert results == [{"op": "check", "path": path},
                       {"op": "put", "path": path, "created": True},
                       {"op": "get", "path": path, "data": "é", "encoding": "utf8"},
                       {"op": "set", "path": path},
                       {"op": "check", "path": path},
                       {"op": "create", "path": f"{path}/job-0000000000", "ttl_ms": 900_000},
                       {"op": "put", "path": root, "created": False},
                       {"op": "delete", "path": f"{root}/old", "deleted": 2}]
    assert [stat["version"] for stat in stats] == [0, 0, 1, 1, 0, 1]
    assert {stat["mzxid"] for stat in stats} == {reply.zxid} == {zxid}
    assert api.get(f"/v1/nodes{path}?raw").body == b"\0\1"


@pytest.mark.parametrize("op, status, code", [
    ({"op": "check", "if_version": 0}, 412, "bad_version"),
    ({"op": "check", "exists": False}, 409, "node_exists"),
    ({"op": "create"}, 409, "node_exists"),
    ({"op": "delete"}, 409, "not_empty"),
    ({"op": "put", "ephemeral": True}, 400, "session_required"),
    ({"op": "check", "path": "/none"}, 404, "no_node"),
    ({"op": "set", "path": "/none"}, 404, "no_node"),
    ({"op": "get", "path": "/none"}, 404, "no_node"),
    ({"op": "put", "path": "relative"}, 400, "bad_path"),
    ({"op": "delete", "path": "/cfg/"}, 400, "bad_path"),
])
def test_a_failing_op_undoes_all_and_gives_its_index(api, root, op, status, code):
    before = api.get(f"/v1/nodes{root}?children")
    reply = multi(api, {"op": "create", "path": f"{root}/", "sequential": True},
                  {"op": "set", "path": root, "data": "new"}, {"path": root, **op},
                  {"op": "create", "path": f"{root}/later"})
    assert_refused(reply, status, code)
    assert (reply["index"], reply.zxid) == (2, before.zxid)
    assert node(api, f"{root}?children") == before.json
    assert api.post(f"/v1/nodes{root}/?sequential")["path"] == f"{root}/0000000000"


def test_a_multi_that_changes_nothing_takes_no_zxid(api, root):
    zxid = put(api, root, "value")
    empty, reading = multi(api), multi(api, {"op": "get", "path": f"{root}/"})
    assert (empty.json, empty.zxid) == ({"results": []}, zxid)
    assert (reading["results"], reading.zxid) == ([{"op": "get", **node(api, root)}], zxid)


@pytest.mark.parametrize("listing", ["children", "recursive"])
def test_a_get_lists_what_the_earlier_ops_leave_in_the_routes_pages(api, root, listing):
    for name in ("a/x/1", "a/y", "a-b", "again/old", "gone", "z"):
        put(api, f"{root}/{name}", name)
    afters = ["", "a", "a/x", "a/x/1", "again", "b", "gone", "z"]
    prefix = f"{root}/" if listing == "recursive" else ""
    pages = [{"limit": limit, "after": prefix + after} for limit in (1, 2, 99) for after in afters]
    results = multi(api, {"op": "delete", "path": f"{root}/gone"},
                    {"op": "delete", "path": f"{root}/again", "recursive": True},
                    {"op": "create", "path": f"{root}/again/new", "parents": True},
                    {"op": "create", "path": f"{root}/b", "data": "AA==", "encoding": "base64"},
                    *({"op": "get", "path": root, listing: True, **page} for page in pages),
                    expect=200)["results"]
    assert results[4:] == [{"op": "get", **node(api, f"{root}?{listing}&{urlencode(page)}")}
                           for page in pages]


def test_a_gets_listing_hides_the_protected_and_survives_a_follower_and_a_replay(
        gateway, start_gateway, root):
    multi(gateway.api, {"op": "create", "path": f"{root}/a/below", "parents": True, "data": "x"},
          {"op": "create", "path": f"{root}/b", "acl": [digest(("ann", "secret"))]}, expect=200)
    api = start_gateway(database=gateway.database).api
    ops = [{"op": "get", "path": root, "children": True, "limit": 1},
           {"op": "get", "path": root, "recursive": True}]
    first = multi(api, *ops, headers={"Idempotency-Key": root}, expect=200)
    names, nodes = first["results"]
    assert (names["children"], names["next"]) == (["a"], "a")
    assert nodes["descendants"] == [node(api, f"{root}/a"), node(api, f"{root}/a/below")]
    put(api, f"{root}/0")
    assert multi(api, *ops, headers={"Idempotency-Key": root}).json == first.json


def test_the_listings_of_a_multi_are_bounded(api, root):
    """Each listing passes over all the children that the multi has deleted."""
    paths = [f"{root}/{number}" for number in range(2000)]
    assert multi(api, *({"op": "create", "path": path} for path in paths)).status == 200
    empty = [{"op": "delete", "path": path} for path in paths]
    looks = [{"op": "get", "path": root, "children": True, "limit": 1}] * 1000
    assert_refused(multi(api, *empty, *looks), 413, "too_large", "1000000")


@pytest.mark.parametrize("fields, named", [
    ({"op": "get", "children": True, "recursive": True}, "combined"),
    ({"op": "get", "limit": 1}, "children"), ({"op": "get", "raw": True}, "raw"),
    ({"op": "get", "recursive": True, "after": "name"}, "a path below"),
    ({"if_verison": 3}, "if_verison"), ({"If_Version": 3}, "If_Version"), ({"op": "get_"}, "get_"),
    ({"if_version": -1}, "if_version"), ({"if_version": None}, "if_version"),
    ({"if_version": "0"}, "if_version"), ({"if_version": 0.5}, "if_version"),
    ({"if_mzxid": 2 ** 53}, "if_mzxid"), ({"recursive": True}, "recursive"), ({"op": 1}, '"op"'),
    ({"data": {"a": 1}}, "a string"), ({"path": None}, "path"), ({"encoding": "hex"}, "base64"),
    ({"data": "A?==", "encoding": "base64"}, "base64"), ({"op": "put", "parents": 1}, "true or"),
    ({"op": "check", "exists": False, "if_version": 0}, "condition"),
])
def test_a_bad_field_is_named(api, root, fields, named):
    reply = multi(api, {"op": "create", "path": f"{root}/a"}, {"op": "set", "path": root, **fields})
    assert_refused(reply, 400, "bad_request", named)
    assert (reply["index"], children(api, root)) == (1, [])


@pytest.mark.parametrize("body, named", [
    ("", "needs a JSON body"), ("{}", '"ops" is missing'), ("[]", "object"),
    ('{"ops":{}}', "array"), ('{"ops":[7]}', '"op" must be'),
    ('{"ops":[],"ops":[]}', "repeated"), ('{"ops":[{"op":"get"}]}', '"path" is missing'),
    ('{"ops":[{"op":"check","path":"/","if_version":0,"if_version":1}]}', "repeated"),
    ('{"ops":[]}{"ops":[]}', "column 11"), ('{"ops":\n[,]}', "line 2"), ("{ops:[]}", "malformed"),
    (r'{"ops":[{"op":"set","path":"/","data":"a\u0000b"}]}', "base64"),
    (r'{"ops":[{"op":"set","path":"/","data":"C:\users"}]}', "bad escape"),
    (r'{"ops":[{"op":"set","path":"/","data":"\ud800"}]}', "malformed"),
    ('{"ops":[{"op":"set","path":"/","data":"a\nb"}]}', "control character"),
    ('{"ops":[{"op":"set","path":"/","if_version":01}]}', "number"),
    (b'{"ops":[{"op":"set","path":"/","data":"caf\xe9"}]}', "UTF-8"),
    ('{"ops":[]}'.encode("utf-16"), "UTF-8"), ("[" * 100, "nested"),
    ('{"ops":[], \n}', "trailing comma at line 1, column 10"), ("{'ops':[]}", "single quote"),
    ('// 2026-01-01\n{"ops":[]}', "comment at line 1, column 1"), ('{"ops":[]} # a', "comment"),
])
def test_a_bad_body_is_explained(api, body, named):
    assert_refused(api.post("/v1/multi", body), 400, "bad_request", named)
