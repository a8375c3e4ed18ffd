#!/bin/bash
# Usage: scripts/check-layers.sh OBJECT...
# Fails if the object files use each other in a circle, if a layer includes from one above it, or if
# a scheduler or launcher is named where it does not belong. See docs/architecture.md.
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

# named_only_in FOLDER PATTERN: outside comments, only that folder and the registry match.
named_only_in() {
    local file
    while read -r file; do
        if gcc -w -fpreprocessed -dD -E -P "$root/$file" | grep -iE "$2" >&2; then
            echo "$file names what belongs in $1" >&2
            status=1
        fi
    done < <(cd "$root" && grep -rliE "$2" lib certs webhook | grep -vE "^($1|lib/registry/registry.c)")
}

edges=$(uses "$@")
if ! tsort <<<"$edges" >/dev/null; then
    echo "The files above use each other in a circle. Move what they share below them." >&2
    status=1
fi

may_include lib/base
may_include lib/kube lib/base
may_include lib/spark lib/base
may_include certs lib/base lib/kube
may_include lib/plan lib/base lib/kube lib/spark
for folder in launchers schedulers registry; do
    may_include "lib/$folder" lib/base lib/kube lib/spark lib/plan
done
may_include webhook/cluster lib
may_include webhook/controller lib webhook/cluster
may_include webhook/server lib certs webhook/cluster webhook/controller

named_only_in lib/schedulers/volcano volcano
named_only_in lib/schedulers/yunikorn yunikorn
named_only_in lib/schedulers/kueue kueue
named_only_in lib/schedulers/coscheduling.c 'coscheduling|scheduling\.x-k8s'
named_only_in lib/launchers/kubeflow 'kubeflow|sparkoperator'
named_only_in lib/launchers/apache.c 'apache_|spark\.apache|spark\.operator'

exit $status
