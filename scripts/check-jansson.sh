#!/bin/bash
# Usage: scripts/check-jansson.sh FILE...
# Fails if the C files use what jansson 2.13 lacks. Ubuntu 22.04 has that release, and a build
# against a later one would not notice.
set -euo pipefail

if [[ $# -eq 0 ]]; then
    echo "usage: $0 FILE..." >&2
    exit 2
fi

newer='json_object_(getn|deln|setn\w*|iter_key_len|keylen_foreach\w*)|json_[gs]et_alloc_funcs2'
status=0
grep -HnwE "$newer" "$@" >&2 || status=$?
if ((status == 0)); then
    echo "The lines above need a jansson newer than 2.13. Use a call that takes a C string." >&2
fi
# grep exits with 1 if it found nothing, and with 2 if it could not read a file.
((status == 1))
