#!/usr/bin/env bash
# Runs every linter on the named files and folders, or on the whole repository.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
python=/usr/bin/python3
database=$root/build-checks/lint

scope=("$root")
((!$#)) || mapfile -t scope < <(realpath --canonicalize-existing "$@")
cd "$root"

# The files in scope whose path matches the regular expression $1.
files() {
    find "${scope[@]}" \( -path "$root/build*" -o -name .git -o -name '.*_cache' \) -prune \
        -o -type f -print0 |
        xargs -0r realpath --relative-to "$root" | sort | { grep -E "$1" || true; }
}

# Runs a command on the files named on standard input.
each() {
    xargs --delimiter '\n' --no-run-if-empty "$@"
}

lint_layers() {
    $python tests/lint/layers.py "$root"
}

lint_format() {
    files '\.[ch]$' | each clang-format --dry-run --Werror
}

lint_shell() {
    files '\.sh$|^\.ci/run$|/(post|pre)(inst|rm)$' | each shellcheck --format gcc
}

lint_python() {
    files '\.py$' | each $python -m flake8
}

lint_types() {
    files '\.py$' | { grep -Ev '/(test_[^/]*|conftest)\.py$' || true; } |
        MYPYPATH=tests/system:tests each $python -m mypy --cache-dir "$database/mypy" \
            --namespace-packages --explicit-package-bases --no-error-summary
}

lint_javascript() {
    [[ ! $(files '^handlers/console/.*\.js$') ]] || tsc --project handlers/console
}

lint_tidy() {
    [[ $(files '\.c$') ]] || return 0
    CC=clang cmake -B "$database" -DPGKEEPER_TESTS=ON -DPGKEEPER_FUZZ=ON \
        --no-warn-unused-cli >/dev/null || return
    files '\.c$' | each --max-args 4 --max-procs "$(nproc)" clang-tidy -p "$database" --quiet 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

failed=()
for linter in layers format shell python types javascript tidy; do
    "lint_$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || { echo "Lint failed: ${failed[*]}"; exit 1; }
echo "$(files '\.([ch]|sh|py|js)$' | wc -l) files clean"
