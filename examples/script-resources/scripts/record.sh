#!/bin/sh
# Keeps the record $NAME. What it prints is the resource's result.
set -eu
url="$SERVICE/records/$NAME"

case $1 in
put) curl -fsS -X PUT -d "{\"address\": \"$ADDRESS\"}" "$url" ;;
delete) curl -fsS -X DELETE "$url" ;;
get)
  # Printing nothing means "gone", so only a 404 may lead to that.
  reply=$(curl -sS -w '%{http_code}' "$url")
  case $reply in
  *200) printf '%s\n' "${reply%200}" ;;
  *404) ;;
  *) echo "the service answered: $reply" >&2 && exit 1 ;;
  esac
  ;;
esac
