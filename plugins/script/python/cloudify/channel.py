"""Calls to the operation, over its private socket."""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Callable

TYPE_CHECKING = False  # Importing typing would slow every script's start.
if TYPE_CHECKING:
    from typing import Any

_SOCKET = os.environ["CTX_SOCKET_URL"][len("unix://") :]


class CallError(RuntimeError):
    """The operation refused a call. status is an HTTP status, or 0."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def call(*args: object, object_hook: Callable[[dict[str, Any]], object] | None = None) -> Any:
    """Does what the ctx command would do with these arguments."""
    request = json.dumps({"args": args}, allow_nan=False)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(None)
        connection.connect(_SOCKET)
        connection.sendall(request.encode())
        with connection.makefile("rb") as stream:
            response = json.loads(stream.readline(), object_hook=object_hook)
    if "error" in response:
        raise CallError(response["error"], response.get("status", 0))
    return response["result"]
