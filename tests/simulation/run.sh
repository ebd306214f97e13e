#!/usr/bin/env bash
# Builds the simulator and runs it: a million schedules, unless flags say otherwise. See --help.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
"$root/server/install-packages.sh" build unit
"$root/tests/build.sh" release simulate
exec "$root/build-checks/release/simulate" --schedules 1000000 "$@"
