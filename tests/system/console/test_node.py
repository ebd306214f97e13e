"""One node: showing it, changing it, and its history."""

import pytest
from selenium.webdriver.common.by import By

pytestmark = pytest.mark.release_only


def value_of(api, path):
    return api.get(f"/v1/nodes{path}?raw", expect=200).body


def test_json_is_laid_out_but_not_altered(console, api, root):
    api.put(f"/v1/nodes{root}", '{"id":12345678901234567890,"2":1.0,"1":[],"s":"a,\\"b\\":{"}')
    console.open_node(root)
    assert console.see(".value") == (
        '{\n  "id": 12345678901234567890,\n  "2": 1.0,\n  "1": [],\n  "s": "a,\\"b\\":{"\n}')
    stat = api.get(f"/v1/nodes{root}")["stat"]
    console.see(".facts", f"mzxid\n{stat['mzxid']}\n")
    console.see(".acl", "world:anyone\ncreate, read, write, delete, admin")


def test_json_is_indented_in_the_editor_on_request(console, api, root):
    api.put(f"/v1/nodes{root}", '{"id":12345678901234567890}')
    console.open_node(root)
    console.click("Edit")
    console.click("Indent")
    console.see_none("button", "Indent")
    console.confirm("Save")
    assert value_of(api, root) == b'{\n  "id": 12345678901234567890\n}'


def test_built_in_node_has_no_dates(console):
    console.open_node("/")
    console.see(".facts", "Created\nbuilt in\nModified\nnever")


def test_binary_is_shown_and_edited_as_hex(console, api, root):
    api.put(f"/v1/nodes{root}", b"\x00\xffHi")
    console.open_node(root)
    assert console.see(".value").split() == ["000000", "00", "ff", "48", "69", "..Hi"]
    console.click("Edit")
    console.fill("value", "00 0g")
    console.click("Save")
    console.see(".problem", "“g” is not a hex digit")
    console.fill("value", "DE ad\n00")
    console.confirm("Save")
    assert value_of(api, root) == b"\xde\xad\x00"


def test_saving_an_untouched_value_keeps_every_byte(console, api, root):
    for index, value in enumerate([b"\xef\xbb\xbfa\r\nb\r\n", b"a\r\nb\nc\r", b"\n{ }\t"]):
        api.put(f"/v1/nodes{root}/{index}", value)
        console.open_node(f"{root}/{index}")
        console.press("e")
        console.confirm("Save")
        assert value_of(api, f"{root}/{index}") == value
        assert api.get(f"/v1/nodes{root}/{index}")["stat"]["version"] == 1


def test_largest_values_are_shown_in_part(console, api, root):
    deep = "[" * 2000 + "]" * 2000
    api.put(f"/v1/nodes{root}", bytes(range(256)) * 4096, expect=200)
    console.open_node(root)
    console.see("[aria-label=Value]", "1 MiB")
    console.see("[aria-label=Value]", "This is the beginning")
    api.put(f"/v1/nodes{root}", f'["first",{",".join([deep] * 260)}]', expect=200)
    console.see(".value", '"first"')
    assert len(console.see("main")) < 200_000


def test_create(console, api, root, tmp_path):
    console.open_node(root)
    console.click("New child")
    console.fill("name", "..")
    console.click("Create")
    console.see(".problem", "cannot be named")

    console.fill("name", "queue/job-")
    upload = tmp_path / "upload"
    upload.write_bytes(b"\x01\x00\x02")
    console.driver.find_element(By.CSS_SELECTOR, "[type=file]").send_keys(str(upload))
    console.see(".hint", "Shown as hex")
    console.click("Add a sequence number", "label")
    console.choose("[name=kind]", "ttl")
    console.fill("ttl", "3600")
    console.confirm("Create")
    console.wait_for_node(f"{root}/queue/job-0000000000")
    console.see(".badge", "TTL 1 h")
    assert value_of(api, f"{root}/queue/job-0000000000") == b"\x01\x00\x02"


def test_edit_never_overwrites_what_the_user_has_not_seen(console, api, root):
    console.expect_failed_requests(404, 412)
    path = f"{root}/config"
    api.put(f"/v1/nodes{path}", "first")
    console.open_node(path)
    console.click("Edit")
    console.fill("value", "mine")
    api.put(f"/v1/nodes{path}", "theirs")
    console.see(".value", "theirs")
    console.click("Save")
    console.see(".problem", "Not saved: someone changed this node meanwhile, from version 0 to 1")
    assert console.texts(".problem del, .problem ins") == ["first", "theirs"]
    assert value_of(api, path) == b"theirs"

    api.delete(f"/v1/nodes{path}")
    api.put(f"/v1/nodes{path}", "reborn")
    api.put(f"/v1/nodes{path}", "also at version 1")
    console.click("Overwrite their change")
    console.see(".problem", "created this node anew")

    api.delete(f"/v1/nodes{path}")
    console.click("Overwrite their change")
    console.see(".problem", "deleted this node")
    console.confirm("Create it again")
    assert value_of(api, path) == b"mine"


def test_history_shows_differences_and_rolls_back(console, api, root):
    old = b'{"a":1,"b":2,"c":3,"d":4}'
    api.put(f"/v1/nodes{root}", old)
    api.put(f"/v1/nodes{root}", '{"a":0,"b":2,"c":3,"d":5}', auth=("deploy", "secret"))
    console.open_node(root)
    console.see("summary", "by deploy")
    console.see(".history .diff")
    assert console.texts(".history del") == ['  "a": 1,', '  "d": 4']
    assert console.texts(".history ins") == ['  "a": 0,', '  "d": 5']

    console.click("version 1", "summary")
    console.click("Roll back to this")
    console.confirm("Roll back")
    console.see("summary", "version 3")
    assert value_of(api, root) == old

    for number in range(10):
        api.put(f"/v1/nodes{root}", str(number))
    console.see("summary", "version 13")
    console.click("Look further back")
    console.see("summary", "created")
    assert len(console.texts("summary")) == 14


def test_history_opens_the_present_value_below_an_acl_change(console, api, root):
    api.put(f"/v1/nodes{root}", "present")
    api.put(f"/v1/acl{root}", json={"acl": api.get(f"/v1/acl{root}")["acl"]}, expect=200)
    console.open_node(root)
    console.see(".history ins", "present")
    assert console.texts("summary .badge") == ["ACL", "changed", "created"]
    assert console.texts(".roll-back") == []


def test_deleted_node_is_restored_from_its_history(console, api, root):
    console.expect_failed_requests(404)
    api.put(f"/v1/nodes{root}/gone/inner?parents", "precious")
    api.delete(f"/v1/nodes{root}/gone?recursive")
    console.open_node(f"{root}/gone/inner")
    console.click("Roll back to this")
    console.confirm("Restore")
    console.see(".value", "precious")


def test_delete_gives_the_count_and_asks_again_if_it_grew(console, api, root):
    console.expect_failed_requests(404)
    api.put(f"/v1/nodes{root}/old/a/b?parents", "")
    console.open_node(f"{root}/old")
    console.click("Delete")
    console.see("dialog", "the 2 nodes below it")
    api.put(f"/v1/nodes{root}/old/late", "")
    console.click("Delete 3 nodes")
    console.see(".problem", "Not deleted")
    api.get(f"/v1/nodes{root}/old/late", expect=200)
    console.confirm("Delete 4 nodes")
    console.see("#toast", "Deleted 4 nodes")
    api.get(f"/v1/nodes{root}/old", expect=404)


def test_acl_is_edited(console, api, root):
    console.open_node(root)
    console.click("Edit", "[aria-label=ACL] button")
    console.click("write", "label")
    console.click("Add an entry")
    console.fill("id", "deploy")
    console.confirm("Save")
    console.see(".acl", "user:deploy")
    assert api.get(f"/v1/acl{root}")["acl"] == [
        {"scheme": "world", "id": "anyone", "perms": "crda"},
        {"scheme": "user", "id": "deploy", "perms": "r"}]

    console.expect_failed_requests(403)
    console.click("Edit")
    console.click("Save")
    console.see(".problem", root)


def test_acl_edit_shows_a_change_made_meanwhile(console, api, root):
    console.expect_failed_requests(412)
    console.open_node(root)
    console.click("Edit", "[aria-label=ACL] button")
    theirs = [{"scheme": "world", "id": "anyone", "perms": "ra"}]
    api.put(f"/v1/acl{root}", json={"acl": theirs}, expect=200)
    console.click("Save")
    assert "read, admin" in console.see(".problem", "someone changed this ACL")
    assert api.get(f"/v1/acl{root}")["acl"] == theirs
    console.confirm("Overwrite their change")
    assert api.get(f"/v1/acl{root}")["acl"][0]["perms"] == "crwda"
