"""A wall clock that can be made to jump, by libfaketime. The steady clocks stay true.

The library does not get on with the sanitizers, so tests that use it are `release_only`.
"""

from pathlib import Path


class WallClock:
    """For a `Gateway`'s `clock`. Several may share one."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.set(0)
        self.wrapper = ["env", "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1",
                        f"FAKETIME_TIMESTAMP_FILE={file}", "FAKETIME_NO_CACHE=1",
                        "FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1"]

    def set(self, ahead_s: int) -> None:
        """From now on it is so far ahead of the true time, or behind it."""
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{ahead_s:+d}\n")
        draft.replace(self._file)

    @staticmethod
    def clear_up_after(pid: int) -> None:
        """What a killed process leaves would stop the next that gets its id."""
        for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
            Path("/dev/shm", name).unlink(missing_ok=True)
