#!/bin/sh
# Waits for standard input to close, which it does however the lab's owner
# ends, then kills what tether.sh recorded and removes the lab's directory, $1.
trap '' HUP INT TERM
cat >/dev/null
mv "$1/run" "$1/reaped"
for record in "$1"/reaped/*.pid; do
	pid=$(readlink "$record") && kill -s KILL -- "-$pid"
done
# A dying process may still be writing there.
rm -rf "$1" || { sleep 1 && rm -rf "$1"; }
