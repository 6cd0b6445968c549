#!/bin/sh
# Functions that put staged files in place.

# Plain mv would move the file into a folder that has appeared at its path. Only GNU's -T rules that out altogether.
mv_options=-f
mv -T --version >/dev/null 2>&1 && mv_options=-fT

rename() { [ ! -d "$2" ] && mv $mv_options -- "$1" "$2"; }

# Fails if anything about the file $1 has changed since $2 was written. It passes where find cannot tell.
is_unchanged_since() { [ -z "$(find "$1" -prune -cnewer "$2" 2>/dev/null)" ]; }

add_extension() { rename "$1" "$1$2"; }

# Has the shell run the code in $1 if it is stopped, or its connection drops.
if_cut_off() {
	# shellcheck disable=SC2064 # $1 is meant to be expanded now
	trap "$1; exit 143" HUP INT PIPE TERM
}
