"""dump, load, undo, cp, mv and acl."""

import json
import subprocess
import time

import pytest

from command.runs import REFUSED, USAGE, url_of
from coordination.calls import (MIB, anyone, children, digest, entry, multi, present_zxid, put,
                                set_acl)
from support.waiting import eventually
from zookeeper import frames
from zookeeper.raw import RawClient

ANN = ("ann", "secret")
AS_ANN = {"user": ANN[0], "password": ANN[1]}
END = '{"end":true}\n'


def contents(api, root):
    """All that a dump is to keep, by the path below `root`."""
    page = api.get(f"/v1/nodes{root}?recursive&acl&limit=100000", auth=ANN, expect=200).json
    assert "next" not in page
    return {node["path"].removeprefix(root): {
        name: node.get(name) for name in ("data", "encoding", "acl", "container", "ttl_ms")}
        for node in (page, *page["descendants"])}


def dump_of(root, *nodes):
    lines = [{"dump": 1, "root": root}, {"path": root}, *nodes]
    return ("".join(json.dumps(line) + "\n" for line in lines) + END).encode()


@pytest.fixture
def app(api, root):
    """A subtree with every kind of node, of value and of ACL."""
    app = f"{root}/app"
    nodes = {"": {"data": "top"}, "/a b%é": {"data": 'say "é"\r\n\n\ttwo\\\nlines'},
             "/a b%é/line": {"data": "one\n"}, "/a!": {"data": "AP8K", "encoding": "base64"},
             "/box": {"container": True}, "/box/item": {"ttl_ms": 3_600_000},
             "/own": {"acl": [digest(ANN), entry("ip", "::1/128", "r")]},
             "/sealed": {}, "/sealed/below": {"data": "x"}}
    multi(api, *({"op": "create", "path": app + path, **fields} for path, fields in nodes.items()),
          expect=200)
    set_acl(api, f"{app}/sealed", anyone("ra"))
    return app


def test_a_copy_is_equal_and_takes_one_transaction(pgkeeper, api, root, app):
    pgkeeper.defaults.update(AS_ANN)
    dump, zxid = pgkeeper("dump", app), present_zxid(api)
    assert '  "\\ttwo\\\\\\n"' in dump.lines and json.loads(dump.lines[0])["zxid"] == zxid
    planned = pgkeeper("load", "--dry-run", f"{root}/new/copy", stdin=dump.output).lines
    assert present_zxid(api) == zxid
    assert pgkeeper("load", f"{root}/new/copy", stdin=dump.output).lines == planned
    assert len(planned) == 9 and planned[0] == f"create {root}/new/copy"
    assert contents(api, f"{root}/new/copy") == contents(api, app)
    assert pgkeeper("load", "--prune", stdin=dump.output).lines == []
    assert present_zxid(api) == zxid + 1


def test_the_past_undoes_a_bad_deploy_and_spares_locks(pgkeeper, api, app):
    pgkeeper.defaults.update(AS_ANN)
    before, zxid = contents(api, app), present_zxid(api)
    multi(api, {"op": "set", "path": app, "data": "bad"},
          {"op": "delete", "path": f"{app}/a b%é", "recursive": True},
          {"op": "put", "path": f"{app}/stray/below", "parents": True},
          {"op": "put", "path": f"{app}/box/item", "ttl_ms": 7_200_000},
          {"op": "delete", "path": f"{app}/a!"},
          {"op": "create", "path": f"{app}/a!", "container": True},
          {"op": "set_acl", "path": f"{app}/sealed", "acl": [anyone()]},
          {"op": "delete", "path": f"{app}/sealed/below"},
          {"op": "set_acl", "path": app, "acl": [anyone("ra")]}, expect=200)
    session = api.open_session()
    lock = api.post(f"/v1/locks{app}/sealed/lock", session=session, expect=200)["node"]
    assert pgkeeper("get", app, "--at", str(zxid)).output == b"top"

    dump = pgkeeper("dump", "--at", str(zxid), app).output
    assert f"delete {app}/stray/below" not in pgkeeper("load", "-n", stdin=dump).lines
    assert f"delete {app}/stray/below" in pgkeeper("load", "--prune", stdin=dump).lines
    after = contents(api, app)
    assert after.pop("/sealed/lock") and after.pop(lock.removeprefix(app))
    assert after == before

    dump = pgkeeper("dump", app).output
    api.delete("/v1/sessions/current", session=session, expect=200)
    assert b'"ephemeral":true' in dump and pgkeeper("load", stdin=dump).lines == []


def test_a_change_of_kind_loses_nothing_unasked(pgkeeper, api, root):
    put(api, f"{root}/a/kept")
    dump = dump_of(root, {"path": f"{root}/a", "container": True})
    assert "--prune" in pgkeeper.error(REFUSED, "load", stdin=dump)
    api.put(f"/v1/nodes{root}/a/member?ephemeral", session=api.open_session(), expect=201)
    assert "ephemeral" in pgkeeper.error(REFUSED, "load", "--prune", stdin=dump)


@pytest.mark.parametrize("kind", [{"ttl_ms": 900_000}, {"container": True}], ids=str)
def test_a_node_that_is_made_again_keeps_its_children_and_its_acl(pgkeeper, api, root, kind):
    api.post(f"/v1/nodes{root}/a?ttl_ms=600000", expect=201)
    put(api, f"{root}/a/b", "kept")
    pgkeeper("acl", "-r", f"{root}/a", "ip:127.0.0.0/8:crwda")
    pgkeeper("load", stdin=dump_of(root, {"path": f"{root}/a", **kind},
                                   {"path": f"{root}/a/b", "data": "kept"}))
    assert kind.items() <= api.get(f"/v1/nodes{root}/a").json.items()
    assert pgkeeper("get", f"{root}/a/b").output == b"kept"
    assert pgkeeper("acl", "-r", f"{root}/a").lines == [
        f"{root}/{name}\tip:127.0.0.0/8:crwda" for name in ("a", "a/b")]


def test_undo_cp_and_mv(pgkeeper, api, root, app):
    pgkeeper.defaults.update(AS_ANN)
    before, zxid = contents(api, app), present_zxid(api)
    put(api, app, "bad")
    assert pgkeeper("undo", app, "--to", str(zxid), "-n").lines == [f"set {app}"]
    assert "bad_version" in pgkeeper.error(REFUSED, "undo", app, f"--to={zxid}",
                                           f"--if-unchanged-since={zxid}")
    assert pgkeeper("undo", app, "--to", str(zxid), "--json").await_json(1)[0]["to_zxid"] == zxid
    pgkeeper("cp", app, f"{root}/copy")
    assert contents(api, f"{root}/copy") == contents(api, app) == before
    moved = pgkeeper.start("mv", f"{root}/copy", f"{root}/moved").finish()
    assert f"left {root}/copy/box/item: it has a TTL" in moved.errors
    assert children(api, f"{root}/copy") == ["box"]
    assert "--skip-denied" in pgkeeper.error(REFUSED, "cp", app, f"{root}/b", user="bob")
    for words in (["undo", app], ["undo", app, "--to=soon"], ["undo", app, "--to=1.5"],
                  ["mv", app], ["mv", app, f"{root}/"], ["cp", app, ""]):
        pgkeeper.error(USAGE, *words)


def test_a_command_leaves_no_long_answer_behind(pgkeeper, gateway, api, root):
    multi(api, *({"op": "put", "path": f"{root}/a/{number}", "parents": True}
                 for number in range(2000)), expect=200)
    before = present_zxid(api)
    pgkeeper("cp", f"{root}/a", f"{root}/b")
    assert len(children(api, f"{root}/b")) == 2000
    api.post("/v1/snapshots", expect=200)
    assert gateway.database.sql("SELECT length(results) < 100 FROM snapshot_idempotency_records"
                                " WHERE zxid > %s", before) == [(True,)]


def test_a_duration_means_so_long_ago(pgkeeper, api, root):
    put(api, root, "good")
    time.sleep(2)
    began = time.monotonic()
    put(api, root, "bad")

    def before_that():
        return f"{time.monotonic() - began + 1.9:.3f}s"

    assert pgkeeper("get", root, "--at", before_that()).output == b"good"
    assert pgkeeper("undo", root, "--to", before_that()).lines == [f"set {root}"]


def test_a_dump_keeps_counters_and_null_values_and_survives_jq(pgkeeper, gateway, api, root, app):
    pgkeeper.defaults.update(AS_ANN)
    zk = RawClient(gateway.zk_port)
    zk.greet()
    zk.do(frames.create(f"{app}/queue", None))
    for _ in range(5):
        job = api.post(f"/v1/nodes{app}/queue/job-?sequential")["path"]
    api.delete(f"/v1/nodes{job}", expect=200)
    pretty = subprocess.run(["jq", "."], input=pgkeeper("dump", app).output, check=True,
                            capture_output=True).stdout
    pgkeeper("load", f"{root}/copy", stdin=pretty)
    assert contents(api, f"{root}/copy") == contents(api, app)
    assert api.post(f"/v1/nodes{root}/copy/queue/job-?sequential")["path"].endswith("05")

    zxid = present_zxid(api)
    put(api, f"{root}/copy/queue", "")
    assert pgkeeper("undo", f"{root}/copy", f"--to={zxid}").lines == [f"set {root}/copy/queue"]
    assert zk.do(frames.get_data(f"{root}/copy/queue"))[0] is None

    pgkeeper("load", stdin=dump_of(f"{root}/older", {"path": f"{root}/older/job-0000000004"}))
    assert api.post(f"/v1/nodes{root}/older/job-?sequential")["path"].endswith("05")


def test_a_dump_of_the_past_neither_ends_a_heartbeat_nor_revives_one(pgkeeper, api, root):
    zxid = api.put(f"/v1/nodes{root}/dead?ttl_ms=50", expect=201).zxid
    eventually(lambda: children(api, root) == [], "the heartbeat to lapse")
    api.put(f"/v1/nodes{root}/live?ttl_ms=600000", expect=201)
    dump = pgkeeper("dump", f"--at={zxid}", root).output
    load = pgkeeper.start("load", "--prune", stdin=dump).finish()
    assert (children(api, root), load.errors.count("left")) == (["live"], 2)


@pytest.mark.release_only
def test_a_dump_that_no_request_can_hold_loads_in_parts(pgkeeper, api, root):
    pgkeeper.defaults.update(AS_ANN)
    for number in range(12):
        put(api, f"{root}/app/folder/{number}", f"{number:x}" * MIB)
    set_acl(api, f"{root}/app/folder", anyone("r"))
    for stray in ("a", "z/below"):
        put(api, f"{root}/copy/{stray}")
    dump = pgkeeper("dump", f"{root}/app").output
    planned = pgkeeper("load", "--prune", "-n", f"{root}/copy", stdin=dump).lines
    load = pgkeeper.start("load", "--prune", f"{root}/copy", stdin=dump).finish()
    assert "several" in load.errors
    assert sorted(planned) == sorted(set(load.lines) - {f"acl {root}/copy/folder"})
    assert contents(api, f"{root}/copy") == contents(api, f"{root}/app")


def test_many_pages_are_one_snapshot(pgkeeper, gateway, root, start_proxy):
    api, app = gateway.client(validate=False), f"{root}/app"
    put(api, f"{app}/large", "x" * MIB)
    for group in "ab":
        multi(api, *({"op": "put", "path": f"{app}/{group}/{number}", "parents": True}
                     for number in range(5100)), expect=200)
    before = contents(api, app)
    proxy = start_proxy(gateway.port, record=True)
    proxy.stall(requests=False)
    dump = pgkeeper.start("dump", app, url=url_of(proxy))
    eventually(lambda: b"X-Zxid" in proxy.recorded, "the first page")
    put(api, f"{app}/large", "later")
    put(api, f"{app}/more")
    proxy.heal()
    pgkeeper("load", f"{root}/copy", stdin=dump.finish().output)
    assert contents(api, f"{root}/copy") == before


def test_what_an_acl_hides_is_neither_pruned_nor_made_up(pgkeeper, api, root, app):
    partial = pgkeeper.start("dump", app).finish(REFUSED)
    assert "partial" in partial.errors
    assert "partial" in pgkeeper.error(REFUSED, "load", "--prune", stdin=partial.output, **AS_ANN)
    assert "may not" in pgkeeper.error(REFUSED, "load", "--prune", stdin=dump_of(app))

    set_acl(api, f"{app}/own", digest(ANN), anyone("r"), auth=ANN)
    masked = pgkeeper("dump", app).output
    assert pgkeeper("load", stdin=masked, **AS_ANN).lines == []
    assert "digests" in pgkeeper.error(REFUSED, "load", f"{root}/copy", stdin=masked)


def test_what_is_readable_below_a_hidden_node_loads_where_that_exists(pgkeeper, api, root):
    put(api, f"{root}/app/hidden/shown", "old")
    set_acl(api, f"{root}/app/hidden", anyone("cd"))
    partial = pgkeeper.start("dump", f"{root}/app").finish(REFUSED).output
    api.delete(f"/v1/nodes{root}/app/hidden/shown", expect=200)
    assert pgkeeper("load", stdin=partial).lines == [f"create {root}/app/hidden/shown"]
    assert "no_node" in pgkeeper.error(REFUSED, "load", f"{root}/copy", stdin=partial)


def test_a_change_of_kind_takes_no_hidden_node_along(pgkeeper, api, root):
    put(api, f"{root}/a/hidden")
    set_acl(api, f"{root}/a/hidden", anyone("w"))
    dump = dump_of(root, {"path": f"{root}/a", "container": True})
    assert "may not read" in pgkeeper.error(REFUSED, "load", stdin=dump)


def test_a_node_without_an_acl_inherits_the_dumps(pgkeeper, api, root):
    dump = dump_of(root, {"path": f"{root}/a/b"}, {"path": f"{root}/a", "acl": ["World:anyone:AR"]})
    pgkeeper("load", stdin=dump)
    assert api.get(f"/v1/acl{root}/a/b")["acl"] == [anyone("ra")]
    assert pgkeeper("load", stdin=dump).lines == []


def test_a_dump_that_was_saved_on_windows(pgkeeper, api, root, app):
    text = pgkeeper("dump", app, **AS_ANN).output.decode()
    saved = f"# A note\n\n{text}".replace("\n", " \r\n").rstrip()
    assert "save it as UTF-8" in pgkeeper.error(REFUSED, "load", stdin=saved.encode("utf-16"))
    pgkeeper("load", f"{root}/copy", stdin=saved.encode("utf-8-sig"), **AS_ANN)
    assert contents(api, f"{root}/copy") == contents(api, app)


@pytest.mark.parametrize("line, cause", [
    ('{"path":"/r/a","date":""}', '"date"'), ('{"path":"/r/a","data":5}', "a string"),
    ('{"path":"/r/a","data":"","data":""}', "twice"), ('{"path":"/r/a",}', "trailing comma"),
    ('{"path":"/r/a","data":"\\u0000"}', "base64"), ('{"path":"/r/b"}', "too"),
    ('{"path":"/r/a","data":"!","encoding":"base64"}', "base64"), ('{"path":"/rr"}', "root"),
    ('{"path":"/r/x/y"}', "parent"), ('{"path":"/r/a","ttl_ms":0.5}', "ttl_ms"),
    ('{"path":"/r/a","acl":["world:me:r"]}', "anyone"), ('{"path":"/r/a","acl":[]}', "entry"),
    ('"an orphan\\n"', "neither"), ('{"data":""}', "path"), ('{"path":"/r/\udce9"}', "UTF-8"),
    (json.dumps({"path": "/r/a", "data": "x" * (MIB + 1)}), str(MIB)),
], ids=lambda text: ascii(text[:40]))
def test_a_faulty_line_is_named_and_nothing_is_written(pgkeeper, api, line, cause):
    dump = dump_of("/r", {"path": "/r/b", "data": ""}).replace(
        END.encode(), f"{line}\n{END}".encode(errors="surrogateescape"))
    said = pgkeeper.error(REFUSED, "load", stdin=dump)
    assert "line 4" in said and cause in said
    api.get("/v1/nodes/r", expect=404)


def test_a_dump_that_failed_prunes_nothing(pgkeeper, api, app):
    before = contents(api, app)
    for dump, cause in [(b"", "no dump"), (dump_of(app)[:-len(END)], "cut short")]:
        assert cause in pgkeeper.error(REFUSED, "load", "--prune", app, stdin=dump, **AS_ANN)
    assert contents(api, app) == before


def test_the_whole_tree_loads_onto_itself(pgkeeper, start_gateway):
    gateway = start_gateway("--lease-ms", 10_000)
    pgkeeper.defaults["url"] = gateway.url
    dump = pgkeeper("dump", "/").output
    put(gateway.api, "/a")
    assert pgkeeper("load", "--prune", stdin=dump).lines == ["delete /a"]
    assert pgkeeper("load", "--prune", stdin=dump_of("/")).lines == []


def test_acl(pgkeeper, api, root):
    zxid = put(api, f"{root}/a/b")
    entries = ["world:anyone:ra", "ip:::1/128:w", f"digest:{digest(ANN)['id']}:crwda"]
    pgkeeper("acl", root, *entries)
    assert pgkeeper("acl", root).lines == entries
    assert pgkeeper("acl", "--json", root).await_json(1) == [api.get(f"/v1/acl{root}").json]
    assert pgkeeper("acl", f"{root}/a").lines == ["world:anyone:crwda"]
    assert "bad_version" in pgkeeper.error(REFUSED, "acl", root, "--if-version=0", entries[0])
    pgkeeper("acl", "-r", root, "world:anyone:r")
    assert pgkeeper("acl", "-r", root).lines == [f"{root}{path}\tworld:anyone:r"
                                                 for path in ("", "/a", "/a/b")]
    assert present_zxid(api) == zxid + 3  # The keyed refusal took one.


@pytest.mark.release_only
def test_acl_takes_a_subtree_that_no_transaction_can(pgkeeper, api, root):
    for number in range(34):
        put(api, f"{root}/a/{number}", bytes(MIB))
    run = pgkeeper.start("acl", "-r", "--json", root, "world:anyone:rda").finish()
    assert run.await_json(1)[0]["changed"] == 36 and "several" in run.errors
    assert api.get(f"/v1/acl{root}/a/33")["acl"] == [anyone("rda")]
