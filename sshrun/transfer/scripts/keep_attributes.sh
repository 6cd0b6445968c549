#!/bin/sh
# Copies ACLs and extended attributes, which SFTP cannot see, from old files to the new files that replace them.
#
# "keep OLD NEW MODE" takes the two paths and the final mode of the new file. It prints the old file's mode and link
# count as ls shows them, and then "kept", "cannot" or cp's error message. It fails if it has damaged the new file.
gnu=
cp --attributes-only --version >/dev/null 2>&1 && gnu=-U
new=/proc/self/fd/3

keep() {
	# The shell may see different files than SFTP does, for example if SFTP runs in a chroot.
	[ -f "$2" ] || return 0
	listed=$(ls -Lldn $gnu -- "$1" ${gnu:+"$2"})
	was=${listed%% *}
	links=${listed#* }
	links=${links#"${links%%[0-9]*}"}
	printf '%s ' "$was" "${links%% *}"
	if [ "$gnu" ] && [ -r "$2" ]; then
		# shellcheck disable=SC2094 # copy uses only the descriptor
		copy "$@" 3<"$2"
	else
		printf cannot
	fi
}

copy() {
	# Whoever can write to the folder could swap the new file for a link to any other file.
	# So it is opened once, checked, and used by its descriptor.
	case $(readlink $new) in
	*/"${2##*/}") ;;
	*) printf cannot && return ;;
	esac
	what=xattr filled='' chmod=''
	# cp copies an ACL only along with the old mode, which may be wider than the new one.
	# So the mode is copied only if either file has an ACL.
	case $listed in *"+ "*) what=mode,xattr chmod=yes ;; esac
	[ -s $new ] && filled=yes
	[ -w $new ] || { chmod u+w $new; chmod=yes; }
	case $was in *[.+]) chcon --reference="$1" $new 2>/dev/null ;; esac
	# shellcheck disable=SC2086 # this joins the lines of the error message
	said=$(cp --attributes-only --preserve=$what -- "$1" $new 2>&1) && printf kept || printf '%s ' $said
	# Before version 8.17, cp emptied the file.
	{ [ -z "$chmod" ] || chmod "$3" $new; } && { [ -z "$filled" ] || [ -s $new ]; }
}

set -f
