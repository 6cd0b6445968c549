#!/bin/sh
# Counts the processes that SIGHUP will end when the terminal closes: those in this process group that do not ignore it.
read_stat() {
	{ read -r _stat <"$1"; } 2>/dev/null || return
	# shellcheck disable=SC2086 # the fields after the process's name
	set -- ${_stat##*) }
	_state=$1 _group=$3 _ignored=${31}
}
read_stat /proc/$$/stat
_own=$_group
count() {
	_n=0
	for _f in /proc/[0-9]*/stat; do
		read_stat "$_f" && [ "$_group" = "$_own" ] && [ "$_state" != Z ] && [ $((_ignored % 2)) = 0 ] && _n=$((_n + 1))
	done
}
