#!/bin/sh
# Starts a durable command unless it has already been started, and prints its output as it arrives.
# It exits when the command has finished, or when the command's process is gone. It needs boot_id.sh and processes.sh.
#
# $1 is the folder, $2 is durable_run.sh, and $3 names the detached shell.
# $4 and $5 are how many bytes of stdout and stderr to skip, and the rest is the command.
d=$1 run=$2 name=$3 out=$4 err=$5
shift 5
[ -d "$d" ] || exit 1
if [ ! -e "$d/pid" ]; then
	# Without setsid, the most that a shell can do to detach the command is to ignore HUP.
	detach=$(command -v setsid) || trap '' HUP
	boot=$(boot_id)
	$detach sh -c "$run" "$name" "$d" "$boot" "$@" </dev/null >/dev/null 2>&1 &
fi
trap - HUP

tries=0
until [ -s "$d/pid" ] || [ $tries = 150 ]; do
	tries=$((tries + 1))
	sleep 0.02 2>/dev/null || sleep 1
done
read -r pid boot <"$d/pid" || exit 1
[ "$boot" = "$(boot_id)" ] || pid=

# If the connection drops, this loop ends with its next write, or else with the command.
exec 3<"$d/out" 4<"$d/err"
[ "$out" = 0 ] || dd bs=1 skip="$out" count=0 <&3 2>/dev/null || exit 2
[ "$err" = 0 ] || dd bs=1 skip="$err" count=0 <&4 2>/dev/null || exit 2
while :; do
	running=
	[ ! -e "$d/status" ] && [ "$pid" ] && alive "$pid" && running=yes
	cat <&3 || exit
	cat <&4 >&2 || exit
	[ "$running" ] || exit 0
	sleep 0.2 2>/dev/null || sleep 1
done
