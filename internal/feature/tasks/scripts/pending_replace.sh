#!/bin/sh
# Writes a pending handler's record with the file name $1 and the content $2, unless $1 is empty.
# Then it removes the records that the remaining arguments name.
folder=$HOME/.local/state/roster/pending
if [ "$1" ]; then
	umask 077
	mkdir -p "$folder" && printf %s "$2" >"$folder/.$1" && mv "$folder/.$1" "$folder/$1" || exit
fi
shift 2
for name; do rm -f "$folder/$name" || exit; done
