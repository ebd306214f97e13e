#!/bin/bash
# Stands for election under a name, and runs a command once elected, for as long as it leads.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -ge 3 && $1 ]] || usage "PATH NAME COMMAND..."

PGKEEPER_HOLDER=$2 PGKEEPER_WAIT_MS=forever exec "$examples/with-lock.sh" "$1" "${@:3}"
