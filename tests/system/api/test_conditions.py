"""Conditional reads, and conditions beyond one version."""

import pytest

from api.checks import Wire, assert_refused, head
from coordination.calls import anyone, multi, put, set_acl


@pytest.mark.parametrize("query", ["", "?raw"])
@pytest.mark.parametrize("tags", ["{}", "W/{}", '"other", "0",{}', "*"])
def test_an_unchanged_node_is_not_sent_again(api, root, query, tags):
    etag = api.put(f"/v1/nodes{root}", "one").headers["ETag"]
    reply = api.get(f"/v1/nodes{root}{query}", headers={"If-None-Match": tags.format(etag)})
    assert (reply.status, reply.headers["ETag"]) == (304, etag)
    put(api, root, "two")
    assert "two" in api.get(f"/v1/nodes{root}{query}", headers={"If-None-Match": etag}).text


def test_a_304_leaves_no_body_on_the_connection(gateway, api, root):
    put(api, root, "value")
    with Wire(gateway, head(f"GET /v1/nodes{root}?raw", "If-None-Match: *")) as wire:
        while wire.input.readline() != b"\r\n":
            pass
        assert wire.ask(head(f"GET /v1/nodes{root}?raw")).text == "value"


@pytest.mark.parametrize("change", [lambda api, root: put(api, f"{root}/child"),
                                    lambda api, root: set_acl(api, root, anyone("rda"))])
def test_what_the_etag_does_not_cover_is_always_sent(api, root, change):
    cached = {"If-None-Match": api.get(f"/v1/nodes{root}").headers["ETag"]}
    api.get(f"/v1/nodes{root}?children", headers=cached, expect=200)
    change(api, root)
    api.get(f"/v1/nodes{root}", headers=cached, expect=200)
    api.get(f"/v1/nodes{root}?raw", headers=cached, expect=304)


@pytest.mark.parametrize("query", ["", "?raw", "?children"])
def test_a_read_honours_if_match(api, root, query):
    target = f"/v1/nodes{root}{query}"
    etag = api.get(target).headers["ETag"]
    for tags in (etag, "*", f'"0", {etag}'):
        api.get(target, headers={"If-Match": tags}, expect=200)
    for tags in ('"0"', f"W/{etag}", ""):
        assert_refused(api.get(target, headers={"If-Match": tags}), 412, "bad_version", "If-Match")


def test_a_zxid_past_what_a_double_holds_stays_exact(api, root):
    zxid = str(2 ** 53 + 1)
    assert_refused(api.put(f"/v1/nodes{root}?if_mzxid={zxid}"), 412, "bad_version", zxid)
    assert_refused(multi(api, {"op": "check", "path": root, "if_mzxid": zxid}),
                   412, "bad_version", zxid)
    assert_refused(api.get(f"/v1/watch{root}?after={2 ** 63 - 1}"), 409, "zxid_ahead")
