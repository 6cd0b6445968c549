#!/bin/sh
# Counts the streams that lead to this shell's own output. Dropbear closes the output when the command exits,
# and a process that still holds it dies at its next write.
trap : HUP TERM
count() {
	_n=0
	for _f in /proc/[0-9]*/fd/[12]; do
		# shellcheck disable=SC3013,SC2166 # every sh on Linux has -ef
		[ "$_f" -ef /proc/$$/fd/1 -o "$_f" -ef /proc/$$/fd/2 ] && _n=$((_n + 1))
	done
}
