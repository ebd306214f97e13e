"""Takes the picture in the docs, of a gateway of its own that holds an example tree."""

import argparse
import json
import tempfile
from contextlib import closing
from pathlib import Path

from console.browser import Console, start_browser
from support.client import Client
from support.gateway import Gateway

SHOWN = "/config/checkout/database"


def plant_example(api: Client) -> None:
    settings = {"host": "db-1.internal", "port": 5432, "pool": {"min": 4, "max": 20}, "tls": True}
    edits: list[tuple[str, dict[str, object]]] = [
        ("deploy", {}), ("ops", {"host": "db-2.internal"}),
        ("deploy", {"pool": {"min": 4, "max": 50}})]
    for user, edit in edits:
        settings.update(edit)
        api.put(f"/v1/nodes{SHOWN}?parents", json=settings, auth=(user, "example"))
    api.put(f"/v1/acl{SHOWN}", json={"acl": [{"scheme": "user", "id": "deploy", "perms": "crwda"},
                                             {"scheme": "world", "id": "anyone", "perms": "r"}]})
    for path in ["checkout/features", "checkout/limits", "search/index", "search/ranking"]:
        api.put(f"/v1/nodes/config/{path}?parents", "{}")
    for host in ["web-1", "web-2", "web-3"]:
        session = api.open_session()
        api.put(f"/v1/nodes/services/checkout/{host}?parents&ephemeral",
                json.dumps({"address": f"{host}.internal:8080"}), session=session)
    api.post("/v1/locks/locks/nightly-report", "web-3", session=session)
    job = {"op": "create", "path": "/queue/job-", "sequential": True, "parents": True}
    for _ in range(10):
        api.post("/v1/multi", json={"ops": [job] * 10_000}, expect=200)


def photograph(console: Console, picture: Path) -> None:
    console.resize(1200, 800)
    console.open_node("/services/checkout")
    console.see(".row", "web-3")
    console.open_node(SHOWN)
    for part in [".diff", ".acl", "#live[data-state=Live]"]:
        console.see(part)
    console.driver.save_screenshot(str(picture))
    console.leave()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    picture = parser.parse_args().picture
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # Under root, PostgreSQL runs as another user.
        with closing(Gateway(folder / "log", ["--data-dir", folder / "data"], None)) as gateway:
            gateway.start()
            plant_example(gateway.client(validate=False))
            with start_browser() as driver:
                photograph(Console(driver, gateway.url), picture)


if __name__ == "__main__":
    main()
