#!/usr/bin/env bash
# Runs gpufeat with 1 GB of memory and 5 s of CPU time. It must end with status
# 2, and its message must match the pattern $1.
ulimit -v 1000000 -t 5
message=$(gpufeat "${@:2}" 2>&1 >/dev/null)
status=$?
echo "status $status: ${message:0:500}"
((status == 2)) && grep -q -- "$1" <<<"$message"
