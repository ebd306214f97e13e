"""Runs the fault harness. Exits 1 on a violation."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from faults.trial import run_trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 31))
    parser.add_argument("--seconds", type=float, default=60, help="run at least this long")
    parser.add_argument("--faults", type=int, default=0, help="and for at least this many faults")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="pgkeeper-faults-"))
    print(f"seed {options.seed}, logs in {folder}", flush=True)
    report = run_trial(folder, options.seed, options.seconds, options.faults)
    print(report)
    return 1 if report.violations else 0


sys.exit(main())
