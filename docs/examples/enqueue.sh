#!/bin/bash
# Adds one job to a queue, however often the request has to be sent, and prints the job's path.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -eq 2 && $1 ]] || usage "QUEUE TEXT"

api POST "nodes$(escape "${1%/}/todo/job-")?sequential&parents" "$2" || expect 201
jq -r .path <<<"$reply"
