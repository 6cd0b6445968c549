#!/bin/sh
# Functions for the scripts that look at processes.

children() { cat /proc/"$1"/task/*/children 2>/dev/null || pgrep -P "$1"; }

# Prints a process and its descendants.
tree() {
	echo "$1"
	for child in $(children "$1"); do tree "$child"; done
}

# Succeeds if process $1 exists and is not a zombie. A negative $1 names a process group.
alive() { kill -0 "$1" 2>/dev/null && ! grep -qs '^State:.Z' "/proc/$1/status"; }
