"""The gateways of earlier releases, for tests of the upgrade."""

import fcntl
import os
import subprocess
from pathlib import Path

from support import REPOSITORY

COMMITS = {"0.1.0": "09c03d3", "0.2.0": "1b29a99"}
_BUILD = """
set -o pipefail
git -C "$1" archive "$2" | tar --extract
cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=
cmake --build build --target pgkeeper
mv build/pgkeeper .
"""


def released_binary(version: str = "0.2.0") -> Path:
    """It is built once from the history, unless the folder in PGKEEPER_RELEASED_BUILDS has it."""
    commit = COMMITS[version]
    builds = Path(os.environ.get("PGKEEPER_RELEASED_BUILDS") or REPOSITORY / "build-checks")
    folder = builds.resolve() / f"released-{commit}"
    if (folder / "pgkeeper").exists():
        return folder / "pgkeeper"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "pgkeeper").exists():
            done = subprocess.run(["bash", "-ec", _BUILD, "-", REPOSITORY, commit],
                                  cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, (
                f"cannot build {commit}, which a shallow clone lacks:\n{done.stdout}{done.stderr}")
    return folder / "pgkeeper"
