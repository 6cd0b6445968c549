#!/bin/sh
# Prints a value that is new at each boot, whatever the clock says: on Linux, macOS and FreeBSD.
boot_id() {
	cat /proc/sys/kernel/random/boot_id 2>/dev/null && return
	sysctl -n kern.bootsessionuuid 2>/dev/null && return
	id=$(sysctl -b kern.boot_id 2>/dev/null | od -An -tx1)
	# shellcheck disable=SC2086 # this joins od's lines
	echo $id
}
