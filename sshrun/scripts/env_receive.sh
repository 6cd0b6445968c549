#!/bin/sh
# Reads lines of sh up to an empty line, runs them, and then runs its arguments.
# If the input is truncated, it runs nothing.
_newline=$(printf '\n.')
_newline=${_newline%.} _code=
while IFS= read -r _line || exit 1; [ "$_line" ]; do _code=$_code$_line; done
eval "$_code"
exec "$@"
