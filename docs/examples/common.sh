# shellcheck shell=bash
# What the examples share: calling the server, and retrying safely. README.md lists the settings.
set -euo pipefail

examples=$(dirname "${BASH_SOURCE[0]}")
IFS=', ' read -ra servers <<<"${PGKEEPER_URL:-http://127.0.0.1:7181}"
attempt_s=40  # The longest that one attempt may take: more than a watch's wait.
patience_s=10 # How long a failed request is retried, or "forever".

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
fail() { say "$1" && exit "${2:-69}"; }
usage() { fail "usage: ${0##*/} $*" 64; }
escape() { jq -rn --arg path "/${1#/}" '$path | split("/") | map(@uri) | join("/")'; }

# Prints the bytes of the node or event on standard input.
value() { jq -j 'if .encoding == "base64" then .data else .data | @base64 end' | base64 -d; }

# curl reads these from a pipe, so that `ps` shows no secret.
headers() {
    [[ -z ${PGKEEPER_USER-} ]] || echo "Authorization: Basic $(
        printf %s "$PGKEEPER_USER:${PGKEEPER_PASSWORD-}" | base64 -w0)"
    [[ -z ${PGKEEPER_SESSION-} ]] || echo "X-Session: $PGKEEPER_SESSION"
    [[ -z ${key-} ]] || echo "Idempotency-Key: $key"
    echo "Expect:"
}

# attempt METHOD ROUTE [BODY]: sets $status (0 without an answer), $reply and $zxid.
attempt() {
    local answer upload=()
    (($# < 3)) || upload=(--data-binary @-)
    if answer=$(curl -sSi --suppress-connect-headers --path-as-is --globoff --max-time "$attempt_s" \
        -X "$1" -H @<(headers) "${upload[@]}" "${servers[0]%/}/v1/$2" 2>&1 < <(printf %s "${3-}")); then
        read -r _ status _ <<<"$answer"
        reply=${answer#*$'\r\n\r\n'}
    else
        status=0 reply="curl:${answer##*curl:}" answer=''
    fi
    # After a failure the next gateway comes first.
    [[ ! $status =~ ^(0|50[234])$ ]] || servers=("${servers[@]:1}" "${servers[0]}")
    # shellcheck disable=SC2034 # The examples read it.
    if [[ $answer =~ $'\n'[Xx]-[Zz]xid:\ ([0-9]+) ]]; then zxid=${BASH_REMATCH[1]}; fi
}

# api METHOD ROUTE [BODY]: attempts until there is a verdict, and is true if that is a success.
# A write keeps one idempotency key, so it is made once however often it is sent.
api() {
    local key='' started=$SECONDS told=''
    [[ $1 == GET || ! $2 =~ ^(nodes|multi) ]] || read -r key </proc/sys/kernel/random/uuid
    while attempt "$@" && [[ $status =~ ^(0|429|50[234])$ ]]; do
        [[ $patience_s == forever ]] || ((SECONDS - started < patience_s)) || break
        [[ $told ]] || say "retrying: $(problem)"
        told=yes
        sleep 0.5
    done
    [[ $status == 2?? ]]
}

problem() { jq -er '"\(.code): \(.detail)"' <<<"$reply" 2>/dev/null || echo "$reply"; }

# expect STATUS...: ends the script, with the server's words, unless the status is one of these.
expect() { [[ " $* " == *" $status "* ]] || fail "$(problem)"; }

# await_change PATH [SCOPE]: leaves the next events after $zxid in $reply. False if the log
# cannot give them all (410 compacted, 409 zxid_ahead): the caller must read the nodes afresh.
await_change() {
    local after=$zxid
    while api GET "watch$1?after=$after${2:+&$2}"; do
        after=$(jq .zxid <<<"$reply")
        zxid=$after
        if jq -e '.events != []' <<<"$reply" >/dev/null; then return 0; fi
    done
    [[ $reply != *'"session_expired"'* ]] || fail "$(problem)"
    expect 409 410
    return 1
}

# enter_session "$@": starts the script again under with-session.sh, unless it is there already.
enter_session() {
    [[ ${PGKEEPER_SESSION_PID-} == "$$" ]] || exec "$examples/with-session.sh" "$BASH" "$0" "$@"
}
