#!/bin/sh
# Its arguments are SHELL -c LINE. It runs them with assignments in front of LINE, in that shell's own syntax,
# which copy each of roster's private variables to its real name.
_shell=$1 _line=$3 _code=
shift 3
for _name in $_ROSTER_NAMES; do
	_from=_ROSTER_VALUE_$_name
	case $_shell in
	*csh) _code="${_code}setenv $_name \$$_from:q; unsetenv $_from; " ;;
	*fish) _code="${_code}set -gx $_name \"\$$_from\"; set -e $_from; " ;;
	*) _code="${_code}export $_name=\"\$$_from\" || exit 1; unset $_from; " ;;
	esac
done
unset _ROSTER_NAMES
exec "$_shell" -c "$_code$_line" "$@"
