"""The README's examples work. tests/install/test_fresh_readme.py tries them on a fresh system."""

import subprocess

from support import REPOSITORY, readme
from support.gateway import environment


def test_the_first_minute(gateway):
    script = readme.first_minute().replace(readme.URL, gateway.url)
    done = subprocess.run(["bash", "-ec", script], cwd=REPOSITORY, capture_output=True, text=True,
                          env=environment({"PGKEEPER_URL": gateway.url, "no_proxy": "*"}))
    assert done.returncode == 0, done.stderr
    readme.check_first_minute(done.stdout)
