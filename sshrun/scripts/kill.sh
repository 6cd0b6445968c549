#!/bin/sh
# Functions that end commands. They need processes.sh.

# Ends the given processes and their descendants, and fails if any is left.
# Under OpenSSH each process leads a process group. Under Dropbear none does, so the descendants
# are listed before the first of them can be orphaned.
kill_all() {
	pids=$(for pid; do
		[ "$pid" -gt 1 ] || continue
		if kill -0 "-$pid" 2>/dev/null; then echo "-$pid"; else tree "$pid"; fi
	done)
	for signal in TERM KILL; do
		for pid in $pids; do kill -"$signal" "$pid" 2>/dev/null; done
		for _ in 1 2; do
			gone && return
			sleep 1
		done
	done
	gone
}

gone() {
	for pid in $pids; do alive "$pid" && return 1; done
	return 0
}

# Ends every other session of this connection. $1 is the server's process for the connection, and $2 is this session.
# Under OpenSSH and Dropbear, process $1 serves no other connection. In a container $1 may be 0, whose child is init.
kill_siblings() {
	[ "$1" -gt 1 ] || exit 1
	# shellcheck disable=SC2046 # a list of ids
	kill_all $(for pid in $(children "$1"); do [ "$pid" = "$2" ] || echo "$pid"; done)
}
