#!/bin/sh
ctx logger info "$text"
ctx instance runtime-properties said "$text"
echo "$text" >&2
exit 1
