#!/bin/sh
# Functions that put staged files in place.

# Plain mv would move the file into a folder that has appeared at its path. Only GNU's -T rules that out altogether.
mv_options=-f
mv -T --version >/dev/null 2>&1 && mv_options=-fT

rename() { [ ! -d "$2" ] && mv $mv_options -- "$1" "$2"; }
