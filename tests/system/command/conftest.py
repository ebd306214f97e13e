import pytest

from command.runs import Runner


@pytest.fixture
def pgkeeper(gateway, tmp_path):
    """Runs commands in `tmp_path`, against the module's gateway unless given `url`."""
    runner = Runner(tmp_path, gateway.url)
    yield runner
    runner.close()
