#!/bin/bash
# Runs a command in a session, and stops it and its children before that session can have expired.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
(($# > 0)) || usage "COMMAND..."
[[ ${PGKEEPER_TIMEOUT_MS:-1} =~ ^[1-9][0-9]*$ ]] ||
    fail "PGKEEPER_TIMEOUT_MS must be a number of milliseconds" 64
hash curl jq ps setsid || exit 69
signals=(HUP INT QUIT TERM USR1 USR2)

now_ms() { local uptime && read -r uptime _ </proc/uptime && echo $((10#${uptime/./}0)); }
seconds() { printf '%d.%03d' $(($1 / 1000)) $(($1 % 1000)); }

# Prints when each acknowledged renewal was sent. Ends with its input, so also with this script.
renew() {
    local sent_ms
    attempt_s=$(seconds $((timeout_ms / 3)))
    while read -rt "$(seconds $((timeout_ms / 10)))" || (($? > 128)); do
        sent_ms=$(now_ms)
        attempt POST ping
        case $status in 200) echo "$sent_ms" ;; 410) return 1 ;; esac
    done
}

# True if the renewals end, false if they fall behind. It waits on nothing but the clock and them.
follow_renewals() {
    local sent_ms=$opened_ms left_ms
    while left_ms=$((sent_ms + timeout_ms * 2 / 3 - $(now_ms))) && ((left_ms > 0)); do
        read -rt "$(seconds "$left_ms")" sent_ms || return $(($? > 128))
    done
    return 1
}

# Sends a signal to the command and all that it started: by groups, so that no new child is missed.
# False if none of them is left.
signal_job() {
    local targets
    mapfile -t targets < <(ps -o pid=,pgid=,sid=,stat= -p "$job" -s "$job" | awk -v job="$job" '
        $4 !~ /^Z/ && !seen[$2]++ { print ($3 == job ? "-" $2 : $1) }')
    kill -s "$1" -- "${targets[@]}" 2>/dev/null
}

# end_job GRACE_MS
end_job() {
    local kill_ms=$(($(now_ms) + $1))
    signal_job TERM || return 0
    while (($(now_ms) < kill_ms)) && signal_job 0; do sleep 0.02; done
    while signal_job KILL; do sleep 0.02; done
}

guard() {
    local lost=0
    follow_renewals || lost=1
    end_job $((timeout_ms / 10))
    return "$lost"
}

# shellcheck disable=SC2317 # The traps call it.
forward() {
    interrupted=yes
    kill -s "$1" -- "-$job" 2>/dev/null || kill -s "$1" "$job" 2>/dev/null || true
}

# Like `wait`, but goes on after a forwarded signal. Sets $result.
wait_for() {
    while interrupted='' result=0; do
        wait "$1" 2>/dev/null || result=$?
        [[ $interrupted ]] || break
    done
}

unset PGKEEPER_SESSION evicted
attempt_s=10
api POST sessions "{\"timeout_ms\":${PGKEEPER_TIMEOUT_MS:-30000}}" || expect 201
read -r PGKEEPER_SESSION timeout_ms < <(jq -r '"\(.token) \(.timeout_ms)"' <<<"$reply")
export PGKEEPER_SESSION
trap 'attempt_s=2 patience_s=2; api DELETE sessions/current 2>/dev/null || true' EXIT
opened_ms=$(now_ms)
api POST ping || expect 200

# with-lock.sh sends this when its node is gone. Another may hold the lock already.
trap 'interrupted=yes evicted=yes; end_job 200' ALRM
(trap - INT QUIT && PGKEEPER_SESSION_PID=$BASHPID exec setsid -- "$@") <&0 &
job=$!
# shellcheck disable=SC2064 # The name is meant to be expanded now.
for signal in "${signals[@]}"; do trap "forward $signal" "$signal"; done

set -m # In a process group of its own, the guard outlives a `kill -9` of this script's.
coproc keeper { trap '' "${signals[@]}" && renew | guard; }
set +m
keeper_pid=$! keeper_input=${keeper[1]-}

wait_for "$job"
job_result=$result
[[ -z ${keeper[1]-} ]] || exec {keeper_input}>&-
wait_for "$keeper_pid"
[[ -z ${evicted-} ]] || fail "the lock was lost, so the command was stopped" 76
((result == 0)) || fail "the session could not be renewed, so the command was stopped" 76
exit "$job_result"
