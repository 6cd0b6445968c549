#!/bin/sh
# Saves $1 bytes of stdin in a private temporary file, and prints its path.
# The size is checked so that half a script can never run.
file=$(mktemp) && head -c "$1" >"$file" && [ "$(wc -c <"$file")" -eq "$1" ] && printf %s "$file" && exit
rm -f "$file"
exit 1
