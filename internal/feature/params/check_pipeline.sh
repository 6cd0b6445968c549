#!/bin/sh
# Runs the script $1, and fails if the script prints an error and no output.
# "missing-program | cut -f2" exits with 0, and many hosts' sh has no pipefail option.
exec 3>&1
errors=$(
	exec 2>&1
	output=$(sh -c "$1" 3>&-) || exit 1
	[ -n "$output" ] || exit 2
	printf '%s\n' "$output" >&3
)
case $? in
0) ;;
2) [ -z "$errors" ] ;;
*) exit 1 ;;
esac
