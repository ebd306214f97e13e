"""The last release's gateway, for tests of a rolling upgrade."""

import fcntl
import os
import subprocess
from pathlib import Path

from support import REPOSITORY

COMMIT = "09c03d3"
_BUILD = """
set -o pipefail
git -C "$1" archive "$2" | tar --extract
cmake -B build -G Ninja -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O0
cmake --build build --target pgkeeper
mv build/pgkeeper .
"""


def released_binary() -> Path:
    """PGKEEPER_RELEASED_BINARY, or else a build from the history, which is made once."""
    if given := os.environ.get("PGKEEPER_RELEASED_BINARY"):
        return Path(given).resolve()
    folder = REPOSITORY / "build-checks" / f"released-{COMMIT}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "pgkeeper").exists():
            done = subprocess.run(["bash", "-ec", _BUILD, "-", REPOSITORY, COMMIT],
                                  cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, (
                f"cannot build {COMMIT}, which a shallow clone lacks:\n{done.stdout}{done.stderr}")
    return folder / "pgkeeper"
