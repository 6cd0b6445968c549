#!/bin/sh
# Runs the hook's command $1, and leaves its process id, output and exit status in files whose names start with $2.
# This shell holds the hook's lock as descriptor 3. The command does not inherit the descriptor,
# because a background process that it starts could then hold the lock forever.
trap : TERM
echo $$ >"$2.pid" || exit
sh -c "$1" 3>&- >"$2.out" 2>&1
status=$?
echo $status >"$2.status"
exit $status
