#!/bin/sh
# Run through a link named NAME, this records its process ID as NAME.pid for
# reap.sh and becomes the program that NAME.program points to. Once reap.sh has
# moved the links away, nothing more can start.
ln -sf $$ "$0.pid" && exec "$(readlink "$0.program")" "$@"
