"""In this folder, a test that takes `api` runs twice: on the leader, and through a follower."""

import os
import signal
from contextlib import suppress

import pytest

from coordination.scripts import Script


@pytest.fixture(scope="module")
def follower(gateway, start_module_gateway):
    return start_module_gateway(database=gateway.database)


@pytest.fixture(params=["gateway", "follower"], ids=["leader", "follower"])
def serving(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(serving):
    with serving.client() as client:
        yield client


@pytest.fixture
def run(gateway, tmp_path):
    """Starts an example script in `tmp_path`, against the module's gateway unless given `url`."""
    scripts = []

    def start(*command, url=gateway.url, **options):
        scripts.append(Script(tmp_path, url, *command, **options))
        return scripts[-1]

    yield start
    for script in scripts:
        if script.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(script.process.pid, signal.SIGKILL)
            script.process.wait()
