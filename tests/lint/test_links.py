"""The links in the README and the manual lead to files and headings that exist."""

import re

import pytest

from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES
             for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("link", ["docs/absent.md", "docs/api.md#absent", "#absent"])
def test_a_broken_link_is_noticed(link):
    assert not leads_somewhere(PAGES[0], link)


def test_the_readme_lists_every_page():
    listed = prose(PAGES[0]).partition("## Manual")[2]
    assert [page for page in PAGES[1:] if f"({page.relative_to(REPOSITORY)})" not in listed] == []
