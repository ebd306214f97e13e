#!/bin/bash
# Keeps a cache of a subtree: prints it as {path: value}, now and after every transaction on it.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -eq 1 && $1 ]] || usage "SERVICE"
root=/${1#/} path=$(escape "$1") patience_s=forever

# Pages are not one snapshot, so the watch starts from the first page's zxid.
load() {
    local next='' first_zxid=''
    cache='{}'
    while
        api GET "nodes$path?recursive${next:+&after=$next}" || expect 404
        first_zxid=${first_zxid:-$zxid}
        cache=$(jq -c 'reduce input.descendants[]? as $node (.; .[$node.path] = $node.data)' \
            <<<"$cache $reply")
        next=$(jq -r '.next // "" | @uri' <<<"$reply")
        [[ $next ]]
    do :; done
    zxid=$first_zxid
    printf '%s\n' "$cache"
}

# Prints the cache as each transaction in $reply leaves it.
apply_events() {
    jq -c --arg root "${root%/}/" '
        foreach (input.events | map(select(.path | startswith($root) and . != "/"))
                 | group_by(.zxid)[]) as $events (.;
            reduce $events[] as $event (.;
                if $event.type == "deleted" then del(.[$event.path])
                else .[$event.path] = $event.data end))' <<<"$cache $reply"
}

while true; do
    load
    while await_change "$path" recursive; do
        states=$(apply_events)
        [[ $states ]] || continue
        printf '%s\n' "$states"
        cache=$(tail -n 1 <<<"$states")
    done
    say "the log no longer holds every change: loading again"
done
