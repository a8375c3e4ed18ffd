#!/bin/bash
# Usage: scripts/check-layers.sh OBJECT...
# Fails if the object files use each other in a circle, or if a layer includes from one above it.
set -euo pipefail

if [[ $# -eq 0 ]]; then
    echo "usage: $0 OBJECT..." >&2
    exit 2
fi
root=$(dirname "$0")/..
status=0

# Prints "USER DEFINER" for each function or variable that one object takes from another.
uses() {
    nm --portability --print-file-name --extern-only "$@" | awk '
        { sub(/:$/, "", $1) }
        $3 == "U" { users[$2] = users[$2] " " $1; next }
        { definer[$2] = $1 }
        END {
            for (symbol in definer)
                for (i = split(users[symbol], user, " "); i > 0; i--)
                    print user[i], definer[symbol]
        }' | sort -u
}

# may_include FOLDER LAYER...: the folder's files include only their own headers and the layers'.
may_include() {
    local IFS='|' includes
    includes=$(cd "$root" && grep -rnE '^\s*#\s*include\s*"' "$1")
    if grep -vE "include\s*\"($*)/" <<<"$includes" >&2; then
        echo "$1 may include only from: $*" >&2
        status=1
    fi
}

edges=$(uses "$@")
if ! tsort <<<"$edges" >/dev/null; then
    echo "The files above use each other in a circle. Move what they share below them." >&2
    status=1
fi

may_include lib/base
may_include lib/kube lib/base

exit $status
