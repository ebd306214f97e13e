"""The tree: live, quick at any size, and usable by keyboard."""

import re
import threading
from urllib.parse import quote

import pytest
from selenium.webdriver.common.keys import Keys

from support.waiting import eventually, in_background

pytestmark = pytest.mark.release_only

SELECTED = ".row[aria-selected=true]"


def create_all(api, paths):
    for start in range(0, len(paths), 10_000):
        ops = [{"op": "create", "path": path} for path in paths[start:start + 10_000]]
        api.post("/v1/multi", json={"ops": ops}, expect=200)


def test_tree_follows_other_clients(console, api, root):
    console.open_node(root)
    api.put(f"/v1/nodes{root}/fresh/inner?parents", "one")
    console.click_node("fresh")
    console.click_node("inner")
    console.see(".value", "one")
    assert console.driver.current_url.endswith(f"#/nodes{root}/fresh/inner")

    api.put(f"/v1/nodes{root}/fresh/inner", "two")
    console.see(".value", "two")

    console.expect_failed_requests(404)
    api.delete(f"/v1/nodes{root}/fresh?recursive")
    console.see_none(".row", "fresh")
    console.see(".detail", "This node does not exist")


def test_odd_names_and_values_stay_text_and_have_urls(console, api, root):
    markup = "<script>document.title='run'</script><img src=x onerror=alert(1)>"
    names = ["100%", "%2F", "a?b=c", "#top", "a b+c", "<script>", "é日本", "__proto__", "a\\b\"'"]
    for name in names:
        api.put(f"/v1/nodes{root}/{quote(name, safe='')}", f"{name} {markup}", expect=201)
    console.open_node(root)
    for name in names:
        console.click_node(name)
        console.see(".value", f"{name} {markup}")
    console.see(".diff", markup)
    assert console.run("return document.querySelectorAll('main script, main img').length") == 0

    console.driver.back()
    console.see(".value", names[-2])
    console.click_node("a?b=c")
    console.driver.refresh()
    console.see(SELECTED, "a?b=c")
    assert console.driver.title == f"{root}/a?b=c · pgkeeper"


def test_parent_of_100000_children_is_read_and_deleted_in_parts(console, gateway, root):
    api = gateway.client(validate=False)  # Checking so many results would take most of the time.
    create_all(api, [f"{root}/job-{number:06}" for number in range(100_000)])
    console.open_node(root)
    console.click("Show more of 100,000", ".row")
    console.see(".row", "job-000199")

    console.press("/")
    console.press(f"{root}/job-09876")
    eventually(lambda: console.run("return document.querySelector('datalist option')?.value")
               == f"{root}/job-098760", "a suggestion")
    console.press("5", Keys.ENTER)
    console.see(SELECTED, "job-098765")
    assert len(console.texts(".row")) < 150
    largest = console.run("""return Math.max(...performance.getEntriesByType('resource')
                             .map((entry) => entry.decodedBodySize))""")
    assert 0 < largest < 100_000

    console.click("Back to the first", ".row")
    console.see(".row", "job-000000")

    console.expect_failed_requests(404, 413)
    console.open_node(root)
    console.click("Delete")
    console.click("Delete 100,001 nodes")
    console.see(".problem", "too much for one transaction")
    assert api.get(f"/v1/nodes{root}?count")["count"] == 100_000
    console.confirm("Delete 100,001 nodes in parts")
    console.wait_for_node("/")
    api.get(f"/v1/nodes{root}", expect=404)


def test_name_far_down_a_parent_is_shown_among_its_neighbours(console, api, root):
    console.expect_failed_requests(404)
    create_all(api, [f"{root}/n{number:04}" for number in range(5000)])
    console.open_node(f"{root}/n4000")
    for name in ["n3995", "n4000", "n4005"]:
        eventually(lambda: console.is_in_sight(f".name[title$={name}]"), name)
    console.click("Show earlier", ".row")
    console.see(".row", "n3880")
    assert len([row for row in console.texts(".row") if re.fullmatch(r"n3\d+", row)]) == 120

    console.open_node(f"{root}/past-the-last")
    eventually(lambda: console.is_in_sight(".name[title$=n4999]"), "the last name")
    ops = [{"op": "delete", "path": f"{root}/n{number}"} for number in range(4900, 5000)]
    api.post("/v1/multi", json={"ops": ops}, expect=200)
    console.see(".row", "n4899")


def test_go_to_takes_links_and_blanks(console, api, root):
    create_all(api, [f"{root}/a b", f"{root}/plain", f"{root}/blank "])
    console.expect_failed_requests(404)
    console.open_node("/")
    for typed, name in [(f"https://other.example:7181/ui#/nodes{root}/a%20b ", "a b"),
                        (f" {root}/plain  ", "plain"), (f"{root}/blank ", "blank "),
                        (f"{console.url}/v1/nodes{root}/plain?raw", "plain")]:
        console.press("/")
        console.press(typed, Keys.ENTER)
        console.wait_for_node(f"{root}/{name}")


def test_every_level_is_indented(console, api, root):
    path = root + "/d" * 30
    api.put(f"/v1/nodes{path}?parents", "")
    console.open_node(path)
    eventually(lambda: console.is_in_sight(f"{SELECTED} .name"), "the deepest name")
    edges = console.run("""return [...document.querySelectorAll('.name[title$="/d"]')]
                           .map((name) => name.getBoundingClientRect().left)""")
    assert len(edges) == 30 and edges == sorted(set(edges))


def test_busy_tree_stays_usable_and_ends_up_right(console, api, root):
    create_all(api, [f"{root}/busy", f"{root}/calm"])
    stop = threading.Event()

    def churn():
        rounds = 0
        while not stop.wait(0.02):
            rounds += 1
            ops = [{"op": "set", "path": f"{root}/busy", "data": f"round {rounds}."}] * 100
            api.post("/v1/multi", json={"ops": ops}, expect=200)
        return rounds

    writer = in_background(churn)
    try:
        console.open_node(f"{root}/calm")
        console.press("e")
        console.fill("value", "typed under load")
        console.confirm("Save")
        console.see(".value", "typed under load")
        console.click_node("busy")
        console.see(".history", "changed")
    finally:
        stop.set()
    console.see(".value", f"round {writer.result()}.")


def test_everything_by_keyboard(console, api, root):
    create_all(api, [f"{root}/a", f"{root}/a/deep", f"{root}/b"])
    console.visit("nodes/")
    console.press("/")
    console.press(root, Keys.ENTER)
    console.see(".cursor", root[1:])
    console.press(Keys.DOWN, Keys.RIGHT)
    console.see(".row", "deep")
    console.press(Keys.RIGHT, Keys.ENTER)
    console.wait_for_node(f"{root}/a/deep")

    console.press("n")
    console.press("typed", Keys.TAB, "by hand", Keys.CONTROL, Keys.ENTER)
    console.see(".value", "by hand")
    console.press("d")
    console.see("dialog", "Delete 1 node")
    console.press(Keys.ENTER)  # Cancel has the focus.
    console.see_none("dialog")
    assert api.get(f"/v1/nodes{root}/a/deep/typed?raw").text == "by hand"

    console.see(".cursor", "typed")
    console.press(Keys.LEFT, Keys.LEFT)
    console.see_none(".row", "typed")
    console.press("?")
    console.see("dialog", "Keyboard shortcuts")
    console.press(Keys.ESCAPE)
    console.see_none("dialog")
    console.press("4")
    console.see("h1", "Gateways")
