"""Exceptions by which a script says whether its operation is to be tried again."""

from __future__ import annotations


class NonRecoverableError(Exception):
    """Fails the operation for good."""

    def __init__(self, *args: object, causes: list[object] | None = None) -> None:
        super().__init__(*args)
        self.causes = causes or []


class RecoverableError(Exception):
    """Fails this attempt. retry_after is the delay before the next, in seconds."""

    def __init__(
        self, message: object = "", retry_after: float | None = None, causes: list[object] | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.causes = causes or []


class OperationRetry(RecoverableError):
    """Asks for another attempt, as when something is not ready yet."""


class HttpException(NonRecoverableError):
    """A resource could not be had."""

    def __init__(self, url: str, code: int, message: str) -> None:
        super().__init__(message)
        self.url, self.code, self.message = url, code, message
