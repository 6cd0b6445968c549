#!/bin/sh
# Ends the durable command in the folder $1, or prints "finished". It needs boot_id.sh, processes.sh and kill.sh.

# If the pid file can be created, the command has not started, and now never will.
set -C
{ echo 0 >"$1/pid"; } 2>/dev/null && exit
[ -e "$1/status" ] && echo finished && exit
read -r leader boot <"$1/pid" || exit
[ "$boot" = "$(boot_id)" ] || exit 0
kill_all "$leader"
