"""Keeps one record, under the multiverse protocol. Its id is its URL."""

import json
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def main(event: str, given: str) -> None:
    if event == "delete":
        urlopen(Request(given, method="DELETE"))
        return
    data = json.loads(given)
    request = Request(data["url"])
    if event != "read":
        request = Request(data["url"], json.dumps({"address": data["address"]}).encode(), method="PUT")
    try:
        result = {"url": data["url"], **json.load(urlopen(request))}
    except HTTPError as error:
        if event != "read" or error.code != 404:
            raise
        result = {"url": ""}
    json.dump(result, sys.stdout)


main(sys.argv[1], sys.stdin.read())
