"""Runs the script named on the command line, with ctx, and reports how it ended."""

from __future__ import annotations

import signal
import sys
import types

from cloudify import ctx
from cloudify.channel import call
from cloudify.context import save_runtime_properties
from cloudify.exceptions import NonRecoverableError, OperationRetry, RecoverableError


def run(path: str) -> None:
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    script = types.ModuleType("__main__")
    script.__file__ = path
    sys.modules["__main__"] = script
    sys.argv = [path]
    exec(code, script.__dict__)


def print_traceback(error: BaseException) -> None:
    """Prints the script's own frames, without those of this file."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def report(error: Exception) -> None:
    if isinstance(error, NonRecoverableError):
        call("_raised", "final", str(error) or type(error).__name__)
    elif isinstance(error, RecoverableError) and (
        isinstance(error, OperationRetry) or error.retry_after is not None
    ):
        call("_raised", "retry", str(error), error.retry_after)
    else:
        print_traceback(error)


def main() -> int:
    # Ending by an exception lets what the script has recorded be saved.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        try:
            run(sys.argv[1])
        finally:
            save_runtime_properties(ctx)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        report(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
