#!/bin/sh
# Functions that keep the records of pending handlers.
folder=$HOME/.local/state/roster/pending
umask 077

# Prints the name and content of each record whose file name starts with $1.
read_records() {
	for file in "$folder/$1"*; do
		[ ! -f "$file" ] || printf '%s %s\n' "${file##*/}" "$(cat "$file")"
	done
}

# Writes a record with the file name $1 and the content $2.
write_record() { mkdir -p "$folder" && printf %s "$2" >"$folder/.$1" && mv "$folder/.$1" "$folder/$1"; }

remove_record() { rm -f "$folder/$1"; }
