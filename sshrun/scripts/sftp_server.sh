#!/bin/sh
# Runs OpenSSH's SFTP server, wherever this system keeps it.
for dir in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec/ssh /usr/libexec /usr/lib; do
	[ -x $dir/sftp-server ] && exec $dir/sftp-server
done
exit 127
