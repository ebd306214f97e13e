#!/usr/bin/env bash
# Installs what is missing, builds pgkeeper and serves. The flags are those of `pgkeeper serve`.
set -euo pipefail

# The working directory stays the caller's, so that relative paths in flags mean what they say.
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

groups=(build examples)
[[ -v PGKEEPER_DB || " $* " == *" --db"[\ =]* ]] || groups+=(database)
"$root/server/install-packages.sh" "${groups[@]}"

echo "Building $root/build/pgkeeper" >&2
if ! output=$(cmake -S "$root" -B "$root/build" 2>&1 &&
    cmake --build "$root/build" --target pgkeeper --parallel "$(nproc)" 2>&1); then
    echo "$output" >&2
    exit 1
fi

exec "$root/build/pgkeeper" serve "$@"
