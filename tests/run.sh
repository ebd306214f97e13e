#!/usr/bin/env bash
# Installs what is missing, then runs the checks. See --help and docs/testing.md.
set -euo pipefail

usage() {
    cat <<'END'
usage: tests/run.sh [--fuzz-seconds N] [--postgres VERSION] [--microhttpd VERSION] [STAGE...]
                    [-- PYTEST_ARGUMENT...]

With no stage, all of these run:
  lint       formatters, linters, types and the layers
  unit       the unit tests
  release    the system tests that sanitizers cannot run
  package    the man page, `cmake --install` and the contents of the .deb
  compose    the compose files
  asan       the unit tests and the other system tests, under AddressSanitizer and UBSan
  tsan       the concurrent system tests under ThreadSanitizer
  fuzz       a short seeded run of each fuzz target, or --fuzz-seconds of each
  faults     a minute of the fault harness

These run only by name:
  system     all the system tests, on the release build
  tsan-all   tsan with the long tests of promotions, restores and outages
  firefox    a smoke run of the console in Firefox

So do these, as root, each in a fresh Debian system:
  installed  the .deb, built from a fresh clone and installed with the clone gone
  containers the images, the compose files and the Helm chart, under podman; needs micromamba
  readme     the README, followed by a user who is not root

--postgres and --microhttpd take that version of PostgreSQL or libmicrohttpd from conda-forge, in
place of Debian's. They need micromamba. For example: tests/run.sh --microhttpd 1.0.5 system
END
}

usual_stages=(lint unit release package compose asan tsan fuzz faults)
other_stages=(system tsan-all firefox installed containers readme)
# These only compute. In a full run they get what the others, which mostly wait, leave idle.
spare_time_stages=(lint fuzz)
builds=build-checks
logs=$builds/logs
stages=()
pytest_arguments=()
fuzz_seconds=
postgres_version=
microhttpd_version=

# GLib's own allocator would hide memory from the sanitizers.
export G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1

# from_conda_forge PACKAGE VERSION prints the folder that it is installed in. As root the servers
# run as another user, who may have no way into the repository.
from_conda_forge() {
    local folder=/opt/pgkeeper-tests/$1-$2
    ((EUID == 0)) || folder=$PWD/$builds/$1-$2
    if [[ ! -d $folder/conda-meta ]]; then
        command -v micromamba >/dev/null || { echo "$1 $2 needs micromamba." >&2 && exit 2; }
        micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$1=$2" >&2 || exit
    fi
    echo "$folder"
}

use_postgres() {
    PGKEEPER_POSTGRES_BIN=$(from_conda_forge postgresql "$1")/bin
    export PGKEEPER_POSTGRES_BIN
    "$PGKEEPER_POSTGRES_BIN/postgres" --version
}

use_kubernetes() {
    local package
    for package in kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm=4 \
        docker-compose=5; do
        PATH=$(from_conda_forge "${package%=*}" "${package#*=}")/bin:$PATH
    done
}

# Only the one library goes on the path, so every program keeps Debian's others.
use_microhttpd() {
    local folder
    folder=$(from_conda_forge libmicrohttpd "$1")
    mkdir -p "$folder/alone"
    cp "$folder/lib/libmicrohttpd.so.12" "$folder/alone"
    export LD_LIBRARY_PATH=$folder/alone
}

run_pytest() {
    /usr/bin/python3 -m pytest -c tests/pytest.ini -q -p no:cacheprovider "$@" \
        "${pytest_arguments[@]}"
}

# test_variant VARIANT PYTEST_ARGUMENT...
test_variant() {
    tests/build.sh "$1"
    PGKEEPER_BINARY=$PWD/$builds/$1/pgkeeper run_pytest "${@:2}"
}

# system_tests VARIANT MARKERS. They mostly wait, hence more workers than cores.
system_tests() {
    test_variant "$1" tests/system --ignore tests/system/faults -m "$2" --durations 5 \
        --numprocesses $(($(nproc) < 4 ? 2 * $(nproc) + 1 : 8)) --dist loadfile
}

unit_tests() {
    tests/build.sh "$1"
    ctest --test-dir "$builds/$1" --no-tests=error --output-on-failure --parallel "$(nproc)" \
        --output-log "$PWD/$builds/$1/ctest.log"
    awk '$1 == "tests" && NF == 6 { passed += $4 } $1 == "asserts" { asserts += $4 }
         END { print passed + 0, "CUnit tests passed, with", asserts + 0, "assertions" }' \
        "$builds/$1/Testing/Temporary/LastTest.log"
}

run_stage() {
    case $1 in
    lint)
        tests/lint/run.sh
        run_pytest tests/lint
        ;;
    unit) unit_tests release ;;
    release) system_tests release release_only ;;
    system) system_tests release '' ;;
    package) test_variant release tests/install/test_{package,scripts}.py ;;
    compose) run_pytest tests/install/test_compose.py ;;
    asan)
        unit_tests asan
        system_tests asan 'not release_only'
        ;;
    tsan) system_tests tsan 'concurrent and not release_only' ;;
    tsan-all) system_tests tsan '(concurrent or concurrent_long) and not release_only' ;;
    fuzz) tests/fuzz/run.sh ${fuzz_seconds:+--seconds "$fuzz_seconds"} ;;
    faults) test_variant release tests/system/faults ;;
    firefox) test_variant release tests/system/console/smoke_firefox.py ;;
    installed | readme) run_pytest "tests/install/test_fresh_$1.py" --timeout 3600 ;;
    containers)
        use_kubernetes
        run_pytest tests/containers --timeout 3600
        ;;
    esac
}

# Runs a stage to its first failure, and keeps its output, its verdict and its times.
record_stage() {
    local TIMEFORMAT='%0R %0U %0S' status
    set +e
    { time (set -e && run_stage "$1") 2>&1 | tee "$logs/$1.log"; } 2>"$logs/$1.time"
    status=$?
    set -e
    ((status)) || touch "$logs/$1.passed"
}

run_in_spare_time() {
    renice --priority 19 --pid $BASHPID >/dev/null
    local variant stage
    for variant in asan tsan; do
        tests/build.sh $variant 2>/dev/null || true # The stage itself reports a failure.
    done
    for stage in "${spare_time_stages[@]}"; do
        record_stage "$stage" >/dev/null
    done
}

run_named() {
    for stage; do
        printf '\n== %s\n' "$stage"
        record_stage "$stage"
        echo "-- $stage took $(cut -d ' ' -f 1 "$logs/$stage.time") s"
    done
}

is_full_run() {
    [[ ${stages[*]} == "${usual_stages[*]}" ]]
}

run_all() {
    # In a process group of its own, so that an interrupt can end all of it.
    set -m
    run_in_spare_time </dev/null &
    local spare=$! stage
    set +m
    # shellcheck disable=SC2064 # $spare is gone by the time of the exit.
    trap "kill -- -$spare" EXIT
    for stage in "${stages[@]}"; do
        [[ " ${spare_time_stages[*]} " == *" $stage "* ]] || run_named "$stage"
    done
    wait $spare
    trap - EXIT
    for stage in "${spare_time_stages[@]}"; do
        printf '\n== %s\n%s\n' "$stage" "$(<"$logs/$stage.log")"
    done
}

# total WORDS TEXT: the sum of the numbers in TEXT that WORDS follows.
total() {
    { grep -Eo "[0-9]+ $1" <<<"$2" || true; } | awk '{ sum += $1 } END { print sum + 0 }'
}

summarize() {
    local stage wall user system verdict counts all_counts='' failures=0
    local row='%-10s %-7s %7s %6s  %s\n'
    # shellcheck disable=SC2059 # One format for the heading and the rows.
    printf "\n$row" stage result 'wall s' 'CPU s' counts
    for stage in "${stages[@]}"; do
        read -r wall user system <"$logs/$stage.time"
        verdict=passed
        [[ -e $logs/$stage.passed ]] || { verdict=FAILED && failures=$((failures + 1)); }
        counts=$(sed -En '/^[0-9]+ .*(passed|failed|error|clean)/ { s/ in [0-9.]+s.*//; p }' \
            "$logs/$stage.log" | paste -sd ';' | sed 's/;/; /g')
        # shellcheck disable=SC2059
        printf "$row" "$stage" $verdict "$wall" $((user + system)) "$counts"
        all_counts+=" $counts"
    done
    echo "$((${#stages[@]} - failures)) of ${#stages[@]} stages passed in $SECONDS s;" \
        "$(total '(CUnit tests )?passed' "$all_counts") test runs passed."
    ((failures == 0))
}

while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --fuzz-seconds) fuzz_seconds=${2:?--fuzz-seconds needs a number} && shift ;;
    --postgres) postgres_version=${2:?--postgres needs a version} && shift ;;
    --microhttpd) microhttpd_version=${2:?--microhttpd needs a version} && shift ;;
    --) pytest_arguments=("${@:2}") && break ;;
    *)
        [[ " ${usual_stages[*]} ${other_stages[*]} " == *" $1 "* ]] ||
            { echo "There is no stage '$1'." && usage && exit 2; } >&2
        stages+=("$1")
        ;;
    esac
    shift
done
((${#stages[@]})) || stages=("${usual_stages[@]}")

groups=()
for stage in "${stages[@]}"; do
    case $stage in
    lint) groups+=(build unit test lint) ;;
    firefox) groups+=(build unit database test firefox) ;;
    installed | readme) groups+=(database test fresh) ;;
    containers) groups+=(test fresh containers) ;;
    *) groups+=(build unit database examples package test) ;;
    esac
done

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
if is_full_run; then
    # Installing leaves a core idle. The stage itself reports a failed build.
    server/install-packages.sh build unit
    tests/build.sh release 2>/dev/null &
fi
server/install-packages.sh "${groups[@]}"
[[ -z $postgres_version ]] || use_postgres "$postgres_version"
[[ -z $microhttpd_version ]] || use_microhttpd "$microhttpd_version"
mkdir -p "$logs"
for stage in "${stages[@]}"; do
    rm -f "$logs/$stage".*
done
if is_full_run; then
    run_all
else
    run_named "${stages[@]}"
fi
summarize
