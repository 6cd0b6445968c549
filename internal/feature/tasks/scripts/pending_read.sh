#!/bin/sh
# Prints the name and content of each pending handler's record whose file name starts with $1.
for file in "$HOME/.local/state/roster/pending/$1"*; do
	[ ! -f "$file" ] || printf '%s %s\n' "${file##*/}" "$(cat "$file")"
done
