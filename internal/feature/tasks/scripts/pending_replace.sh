#!/bin/sh
# Writes the marker named $1 with the content $2, unless $1 is empty. Then it removes the markers that the rest name.
folder=$HOME/.local/state/roster/pending
if [ "$1" ]; then
	umask 077
	mkdir -p "$folder" && printf %s "$2" >"$folder/.$1" && mv "$folder/.$1" "$folder/$1" || exit
fi
shift 2
for name; do rm -f "$folder/$name" || exit; done
