#!/bin/sh
# Run through a link in bin/, this becomes the program of that name from the
# packages that tools.mk unpacked into bin/.debian.
root=$(dirname "$0")/.debian
for libraries in "$root"/usr/lib/*-linux-gnu "$root"/lib/*-linux-gnu; do
	export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
program=$(basename "$0")
PATH=$root/usr/sbin:$root/usr/bin:$root/bin
exec "$program" "$@"
