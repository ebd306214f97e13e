#!/bin/bash
# Runs a command once in each period, however many hosts' cron starts it and however their clocks
# differ. The first to create the period's node runs it; the others exit 0 in silence.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -ge 3 && $1 && $2 =~ ^[1-9][0-9]{0,7}$ ]] || usage "PATH SECONDS COMMAND..."

# The clock that made cron start this also names the period, so a late host asks for the same one.
PGKEEPER_PERIOD=$(($(date +%s) / $2 * $2))
export PGKEEPER_PERIOD
# The node outlasts its period by a day, which is the most that clocks may differ.
ttl_ms=$((($2 + 86400) * 1000))

api POST "nodes$(escape "${1%/}/$PGKEEPER_PERIOD")?parents&ttl_ms=$ttl_ms" \
    "${PGKEEPER_HOLDER:-$HOSTNAME}" || [[ $reply != *'"node_exists"'* ]] || exit 0
expect 201
shift 2
exec -- "$@"
