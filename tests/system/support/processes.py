"""Child processes that cannot outlive the test run."""

import os
import pwd
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Mapping, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]

# The signal for a parent's death follows the thread that forked, so one lasting thread does.
_spawner = ThreadPoolExecutor(1)


def unprivileged(user: str) -> Optional[str]:
    """`user` when running as root; otherwise None, which stands for the present user."""
    return user if os.geteuid() == 0 else None


def as_user(command: Command, user: Optional[str]) -> list[str]:
    switch = []
    if user:
        switch = [f"--reuid={user}", f"--regid={pwd.getpwnam(user).pw_gid}", "--clear-groups"]
    return ["setpriv", *switch, "--pdeathsig=KILL", *map(str, command)]


def spawn(command: Command, log: Path, user: Optional[str] = None,
          env: Optional[Mapping[str, str]] = None) -> "subprocess.Popen[bytes]":
    """Starts the command in a process group of its own, with all its output in `log`."""
    with log.open("ab") as output:
        return _spawner.submit(lambda: subprocess.Popen(
            as_user(command, user), stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            env=env, cwd="/", start_new_session=True)).result()


def scratch_folder(user: Optional[str] = None) -> Path:
    """A new folder that `user` owns and can reach, with a path short enough for a socket."""
    folder = Path(tempfile.mkdtemp(prefix="pgkeeper-test-"))
    if user:
        shutil.chown(folder, user)
    return folder


def children_of(pid: int) -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                children.append(int(stat.parent.name))
    return children


def is_running(pid: int) -> bool:
    """False for a zombie too."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def signal_all(pids: Sequence[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
