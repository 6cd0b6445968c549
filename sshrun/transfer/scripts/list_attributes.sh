#!/bin/sh
# Functions that describe many files with one process each. They need GNU tar and stat.
LC_ALL=C
export LC_ALL
unset TAR_OPTIONS

# Prints a line for each file, and under it an indented line for its ACL, its SELinux label and each extended attribute.
# tar is the only program on most hosts that lists these. It does not read the files when its archive is /dev/null.
list_attributes() {
	tar --create --file=/dev/null -vvv --xattrs --xattrs-include='*' --acls --selinux --numeric-owner \
		--absolute-names --no-recursion --no-unquote --hard-dereference -- "$@" 2>&1
	echo "status $?"
}

count_links() { stat --format=%h -- "$@" || :; }
