#!/bin/sh
# Runs the hook's command $1, and leaves its process id, output and exit status in files whose names start with $2.
# This shell holds the hook's lock as descriptor 3. The command does not get it, since its children might hold it for ever.
trap : TERM
echo $$ >"$2.pid" || exit
sh -c "$1" 3>&- >"$2.out" 2>&1
echo $? >"$2.status"
