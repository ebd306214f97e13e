#!/bin/bash
# Lists an address under a service for as long as a command runs.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -ge 3 && $1 ]] || usage "SERVICE ADDRESS COMMAND..."
enter_session "$@"

api POST "nodes$(escape "${1%/}/instance-")?ephemeral&sequential&parents" "$2" || expect 201
shift 2
exec -- "$@"
