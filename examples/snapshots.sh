#!/bin/sh
# Takes a snapshot before and after a piece of work, and shows what the work left behind.
#
#   snapshots.sh /tmp/ghc-debug.sock evidence ./load-test --requests 10000
set -eu
if [ $# -lt 3 ]; then
    echo "usage: $0 TARGET FOLDER COMMAND [ARGS...]" >&2
    exit 2
fi
target=$1 folder=$2
shift 2
mkdir -p "$folder"

ghcdebug snapshot "$target" -o "$folder/before.snapshot"
"$@"
ghcdebug snapshot "$target" -o "$folder/after.snapshot"

# From here on the program is not needed: a snapshot is a target like any other.
census "$folder/after.snapshot" -o "$folder/after.json" >/dev/null
ghcdebug diff "$folder/before.snapshot" "$folder/after.snapshot"
