#!/bin/bash
# Keeps a file equal to a node, and runs a command after each change to the file.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/common.sh"
[[ $# -ge 3 && $1 ]] || usage "PATH FILE COMMAND..."
path=$(escape "$1") file=$2 patience_s=forever
shift 2

# The rename makes sure that no reader sees half a file.
install_value() {
    [[ ! -e $file ]] || cp -p -- "$file" "$file.new" # Keeps its mode and owner.
    value <<<"$reply" >"$file.new"
    if cmp -s -- "$file.new" "$file"; then
        rm -- "$file.new"
    else
        mv -- "$file.new" "$file"
        "$@" || say "$1 failed with status $?"
    fi
}

while true; do
    # While the node is missing, the file keeps its last value.
    if api GET "nodes$path"; then install_value "$@"; else expect 404; fi
    await_change "$path" || true # Either way, the node is read again.
done
