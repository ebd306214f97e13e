"""What the scripts say when they cannot, or need not, install anything."""

import shutil
import subprocess

import pytest

from support import REPOSITORY

SCRIPT = REPOSITORY / "server/install-packages.sh"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, cwd="/", **options)


def test_without_apt_the_packages_of_the_named_groups_are_listed(tmp_path):
    for program in ("bash", "awk", "realpath"):
        (tmp_path / program).symlink_to(shutil.which(program))
    done = run(SCRIPT, "build", "database", env={"PATH": str(tmp_path)})
    assert done.returncode == 0
    listed = done.stderr.split()
    assert "libmicrohttpd-dev" in listed and "postgresql" in listed
    assert "chromium" not in listed


def test_nothing_is_said_when_nothing_is_missing():
    done = run(SCRIPT, "build")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("script", [SCRIPT, REPOSITORY / "tests/run.sh"], ids=["group", "stage"])
def test_a_misspelt_name_is_refused(script):
    done = run(script, "biuld")
    assert done.returncode != 0
    assert "'biuld'" in done.stderr
