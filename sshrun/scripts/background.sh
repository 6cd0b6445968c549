#!/bin/sh
# Runs the words after $1, and fails with the message $1 if they leave a background process that is about to die.
# The function count, from one of the count_ files, sets $_n to the number of such processes.
# The variables start with _ so that they cannot overwrite a variable that the command inherits.
_message=$1 _n=0
shift
count
_before=$_n
"$@"
_status=$?
# A process gets a second to protect itself, because "nohup job &" returns before nohup has started.
for _wait in 0 1; do
	[ $_wait = 0 ] || sleep 1
	count
	[ $_n -le $_before ] && exit $_status
done
echo "roster: $_message" >&2
exit 125
