#!/bin/bash
# Runs each fuzzer that was built in BUILD for SECONDS, one to a core. What it learns stays in
# BUILD/corpus, so the next run starts from there and the committed seeds are never written to.
set -euo pipefail

build=${1:?usage: $0 BUILD SECONDS}
seconds=${2:?usage: $0 BUILD SECONDS}
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "fuzz: \"$seconds\" is not a positive number of seconds" >&2
    exit 2
fi

fuzz() {
    local name=$1
    local log=$build/$name.log args=("$build/corpus/$name" "test/fuzz/seeds/$name")
    [[ ! -f test/fuzz/$name.dict ]] || args+=("-dict=test/fuzz/$name.dict")
    mkdir -p "$build/corpus/$name"
    if "$build/test/fuzz/fuzz_$name" -max_total_time="$seconds" -timeout=20 \
        -artifact_prefix="$build/$name-" "${args[@]}" >"$log" 2>&1; then
        echo "fuzz $name: $(grep -a '^Done' "$log")"
    else
        tail -n 60 "$log"
        echo "fuzz $name: FAILED; the whole output is in $log"
        return 1
    fi
}

export build seconds
export -f fuzz
# shellcheck disable=SC2016
basename --suffix=.c test/fuzz/fuzz_*.c | sed 's/^fuzz_//' |
    xargs --max-args=1 --max-procs="$(nproc)" bash -c 'fuzz "$1"' bash
