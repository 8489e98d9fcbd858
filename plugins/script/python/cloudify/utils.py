"""The helpers that scripts import."""

from __future__ import annotations

import secrets
import string
import traceback
from types import TracebackType


def id_generator(size: int = 6, chars: str = string.ascii_uppercase + string.digits) -> str:
    return "".join(secrets.choice(chars) for _ in range(size))


def exception_to_error_cause(exception: BaseException, tb: TracebackType | None) -> dict[str, str]:
    lines = traceback.format_exception(type(exception), exception, tb)
    return {"type": type(exception).__name__, "message": str(exception), "traceback": "".join(lines)}
