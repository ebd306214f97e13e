#!/usr/bin/env bash
# usage: tests/fuzz/run.sh [--seconds N] [NAME...]
#
# Runs the fuzz targets. Without --seconds each tries a fixed number of inputs from a fixed seed.
# With it the seed is random, and the corpus is kept for the next long run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

folder=build-checks/fuzz
if [[ ${1:-} == --seconds ]]; then
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || { echo "--seconds needs a number above 0." >&2 && exit 2; }
    corpus=$folder/corpus
    length=(-max_total_time="$2")
    shift 2
else
    corpus=$folder/short-corpus
    length=(-seed=1 -runs=30000)
    rm -rf "$corpus"
fi

names=("$@")
((${#names[@]})) || mapfile -t names < <(basename --suffix _fuzz.c tests/fuzz/*_fuzz.c)
tests/build.sh fuzz "${names[@]/%/_fuzz}"

failures=0
for name in "${names[@]}"; do
    mkdir -p "$corpus/$name"
    log=$folder/$name.log
    if G_SLICE=always-malloc "$folder/${name}_fuzz" "${length[@]}" -artifact_prefix="$folder/$name-" \
        "$corpus/$name" "tests/fuzz/seeds/$name" >"$log" 2>&1; then
        echo "$name: $(tail -n 1 "$log")"
    else
        echo "$name failed:"
        grep -av '^#[0-9]' "$log" | tail -n 80
        failures=$((failures + 1))
    fi
done
echo "$((${#names[@]} - failures)) fuzz targets passed, $failures failed"
((failures == 0))
