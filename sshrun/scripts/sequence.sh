#!/bin/sh
# Functions that run the steps of a Sequence. $1 is the token for markers.
roster_token=$1

# Ends the sequence if the last step failed. Otherwise it reports that $1 steps are done.
steps_done() {
	roster_status=$?
	[ $roster_status = 0 ] || exit $roster_status
	printf '<%s:%s>' "$roster_token" "$1" >&2
	printf '<%s:%s>' "$roster_token" "$1"
}

# Runs $1 with the login shell. The line begins by signalling this shell, so that it
# does not count as a success if a startup file ends the login shell before that.
# bash reads ~/.bashrc for a command from sshd only if SHLVL shows that it is the first shell.
in_login_shell() {
	roster_started=
	trap roster_started=yes USR1
	SHLVL=0 ROSTER_SEQUENCE=$$ "${SHELL:-sh}" -c "$1" && [ "$roster_started" ]
}

# Runs the code in $1 lines of input. It is told their number, because it would never see the end of a terminal's input.
# The code is encoded for printf %b and folded into short lines, so that it passes through a terminal unchanged.
run_input() { eval "$(printf %b "$(head -n "$1" | tr -d '\n')")"; }
