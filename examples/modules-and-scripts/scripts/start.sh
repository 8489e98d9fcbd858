#!/bin/sh
# The operation's inputs are in the environment.
set -eu
file="$directory/$(ctx instance id)"
mkdir -p "$directory"
echo "$database" > "$file"
ctx instance runtime-properties file "$file"
