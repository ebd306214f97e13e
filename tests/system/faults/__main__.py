"""Runs the fault harness. Exits 1 on a violation, or with --mutants if one goes uncaught."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from faults import mutants
from faults.trial import run_trial
from support import BINARY


def catch_mutants(folder: Path, seed: int) -> bool:
    mutants.build(folder)
    caught = {mutant: mutants.catch(mutant, folder, seed) for mutant in mutants.MUTANTS}
    print()
    for mutant, was_caught in caught.items():
        print(f"{mutant.name}: {'caught' if was_caught else 'NOT CAUGHT'} "
              f"breaking \"{mutant.breaks.value}\"")
    return all(caught.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 31))
    parser.add_argument("--seconds", type=float, default=60, help="run at least this long")
    parser.add_argument("--faults", type=int, default=0, help="and for at least this many faults")
    parser.add_argument("--mutants", action="store_true",
                        help="instead, build gateways that lack a safeguard, and catch each")
    options = parser.parse_args()
    if not options.mutants and not BINARY.is_file():
        parser.error(f"there is no {BINARY}: build it, or set PGKEEPER_BINARY")
    folder = Path(tempfile.mkdtemp(prefix="pgkeeper-faults-"))
    print(f"seed {options.seed}, logs in {folder}", flush=True)
    if options.mutants:
        return 0 if catch_mutants(folder, options.seed) else 1
    report = run_trial(folder, options.seed, options.seconds, options.faults)
    print(report)
    return 1 if report.violations else 0


sys.exit(main())
