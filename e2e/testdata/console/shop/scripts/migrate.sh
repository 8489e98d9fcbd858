#!/bin/sh
# It goes on until the test has put its exit code in the file "verdict".
ctx logger info "connecting with $key"
while [ ! -s "$outside/verdict" ]; do
  if [ -e "$outside/speak" ]; then
    rm "$outside/speak"
    seq -f "migrated table %g" 700 >&2
    ctx logger info "waiting for the replicas"
  fi
  sleep 0.1
done
exit "$(cat "$outside/verdict")"
