"""Whole trees, for comparing one gateway's with another's."""

from typing import Any
from urllib.parse import quote

from support.client import Client


def dump_tree(api: Client) -> dict[str, Any]:
    """Every node that the client may read, by path, with all its fields."""
    nodes = {}
    target = "/v1/nodes/?recursive"
    while True:
        page = api.get(target, expect=200).json
        nodes.update({node["path"]: node for node in page.pop("descendants")})
        if "next" not in page:
            return {"/": page, **nodes}
        target = f"/v1/nodes/?recursive&after={quote(page['next'])}"
