#!/bin/bash
# Runs a command while holding a lock: the cron job that runs on one host of twenty.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -ge 2 && $1 ]] || usage "PATH COMMAND..."
enter_session "$@"

wait_ms=${PGKEEPER_WAIT_MS:-0}
# A request that curl gives up on keeps its place in the queue, so its retry waits on from there.
if [[ $wait_ms == forever ]]; then
    wait_ms=600000 patience_s=forever
elif [[ $wait_ms =~ ^[0-9]+$ ]]; then
    attempt_s=$((10#$wait_ms / 1000 + 10)) patience_s=$attempt_s
fi

api POST "locks$(escape "$1")?wait_ms=$wait_ms" "${PGKEEPER_HOLDER:-$HOSTNAME}" ||
    [[ $reply != *'"lock_busy"'* ]] || fail "$1 is held by someone else" 75
expect 200
PGKEEPER_FENCE=$(jq .fence <<<"$reply")
PGKEEPER_LOCK_NODE=$(jq -r .node <<<"$reply")
export PGKEEPER_FENCE PGKEEPER_LOCK_NODE
shift
exec -- "$@"
