#!/bin/bash
# Takes a queue's jobs, oldest first, and runs a command for each with the job on standard input.
# A claim is an ephemeral child of the job, so the job of a worker that dies is taken again.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -ge 2 && $1 ]] || usage "QUEUE COMMAND..."
[[ -x $(type -P -- "$2") ]] || fail "cannot run $2" 127
enter_session "$@"
queue=${1#/} queue=/${queue%/} patience_s=forever
todo=$(escape "$queue/todo")
shift

# Claims the oldest free job and reads it, in one transaction. Sets $job, or is false.
claim() {
    local names name ops listed_zxid
    api GET "nodes$todo?children" || expect 404
    listed_zxid=$zxid
    mapfile -t names < <(jq -r '.children[]?' <<<"$reply")
    for name in "${names[@]}"; do
        job=$queue/todo/$name
        ops=$(jq -cn --arg job "$job" '{ops: [
            {op: "create", path: "\($job)/claim", ephemeral: true}, {op: "get", path: $job}]}')
        if api POST multi "$ops"; then return 0; else expect 404 409; fi
    done
    zxid=$listed_zxid
    return 1
}

# finish STATUS: removes the job if the claim in $reply still stands. A failed one is kept aside.
finish() {
    local ops
    ops=$(jq -c --arg job "$job" --arg failed "$queue/failed/job-" --argjson status "$1" '{ops: [
        {op: "check", path: "\($job)/claim", if_mzxid: .results[0].stat.mzxid},
        {op: "delete", path: $job, recursive: true},
        (.results[1] | select($status != 0) |
            {op: "create", path: $failed, data, encoding, sequential: true, parents: true})
        ]}' <<<"$reply")
    api POST multi "$ops" || expect 404 412
}

while true; do
    if claim; then
        result=0
        PGKEEPER_JOB=$job "$@" < <(jq '.results[1]' <<<"$reply" | value) || result=$?
        ((result == 0)) || say "$job failed with status $result"
        finish "$result"
    else
        await_change "$todo" recursive || true # Either way, the queue is read again.
    fi
done
