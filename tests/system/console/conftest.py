"""One browser for all of the console's tests."""

import pytest

from console.browser import Console, start_browser


@pytest.fixture(scope="package")
def browser():
    with start_browser() as driver:
        yield driver


@pytest.fixture
def open_console(browser, start_gateway):
    """Depends on `start_gateway` so as to leave the page before its gateways stop."""
    consoles = []

    def open_at(url):
        consoles.append(Console(browser, url))
        return consoles[-1]

    yield open_at
    for console in consoles:
        console.leave()


@pytest.fixture
def console(gateway, open_console):
    return open_console(gateway.url)
