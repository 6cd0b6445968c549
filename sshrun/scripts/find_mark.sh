#!/bin/sh
# Prints yes if any process's arguments match the regular expression $1.
{ cat /proc/[0-9]*/cmdline || ps -A -ww -o args; } 2>/dev/null | grep -Eq "$1" && echo yes
exit 0
