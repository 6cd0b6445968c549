#!/bin/sh
# Makes the folder of the durable command named $1, in a place that a reboot does not clear, and prints its path.
# Stdin holds $2 bytes of script, followed by the command's input.
umask 077
for place in "$PWD" /var/tmp /tmp; do
	d=$place/.roster-$1
	# shellcheck disable=SC3067 # every sh in use has -O
	mkdir "$d" 2>/dev/null || { [ -d "$d" ] && [ -O "$d" ] && [ ! -L "$d" ]; } || continue
	# dd reads a byte at a time, so that it does not consume any of the command's input.
	{ [ "$2" = 0 ] || dd bs=1 count="$2" 2>/dev/null; } >"$d/script" &&
		[ "$(wc -c <"$d/script")" -eq "$2" ] &&
		cat >"$d/in" && : >"$d/out" && : >"$d/err" &&
		printf %s "$d" && exit
	rm -rf "$d"
	exit 1
done
exit 1
