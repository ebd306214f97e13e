#!/bin/bash
# Observes an election: prints {"name","fence"}, or null, now and whenever the leader changes.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -eq 1 && $1 ]] || usage "PATH"
path=$(escape "$1") patience_s=forever shown=''

while true; do
    api GET "locks$path" || expect 200
    leader=$(jq -c '.holder | if . then {name: .data, fence} else null end' <<<"$reply")
    [[ $leader == "$shown" ]] || printf '%s\n' "$leader"
    shown=$leader
    await_change "$path" children || true # Either way, the lock is read again.
done
