#!/bin/sh
# "owner PATH -user NAME" and "owner PATH -group NAME" print yes or no.
# find accepts both names and numeric ids on every system.
owner() {
	if [ "$(find -H "$1" -prune "$2" "$3" 2>/dev/null)" ]; then echo yes; else echo no; fi
}
