#!/usr/bin/env bash
# Builds one variant in build-checks/VARIANT, with warnings as errors. Silent unless it fails.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

variant=${1:?usage: $0 release|asan|tsan|fuzz [TARGET...]}
folder=build-checks/$variant
# Sanitized code compiles in half the time at -O1, and its stack traces are as good.
sanitized=(-DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1')
case $variant in
release) options=() ;;
asan) options=("${sanitized[@]}" '-DPGKEEPER_SANITIZE=address,undefined') ;;
tsan) options=("${sanitized[@]}" -DPGKEEPER_SANITIZE=thread) ;;
fuzz)
    options=("${sanitized[@]}" '-DPGKEEPER_SANITIZE=address,undefined' -DPGKEEPER_FUZZ=ON
        -DCMAKE_C_COMPILER=clang)
    ;;
*) echo "There is no variant '$variant'." >&2 && exit 2 ;;
esac

# A stage may ask for a variant that is still being built ahead of it.
mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9

if ! output=$(cmake -B "$folder" -G Ninja -DPGKEEPER_WERROR=ON -DPGKEEPER_TESTS=ON \
    "${options[@]}" 2>&1 && ninja -C "$folder" -j "$(nproc)" "${@:2}" 2>&1); then
    grep -Ev '^(\[[0-9]+/|-- )' <<<"$output" >&2
    exit 1
fi
