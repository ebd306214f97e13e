import shutil

import pytest

from fresh import FreshDebian


@pytest.fixture
def new_debian(tmp_path_factory):
    """Makes fresh systems that last for the test."""
    roots = []

    def make():
        roots.append(tmp_path_factory.mktemp("debian"))
        return FreshDebian(roots[-1])

    yield make
    for root in roots:
        shutil.rmtree(root)
