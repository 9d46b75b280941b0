"""Runs one command, and turns whatever goes wrong into a message."""

import io
import os
import sys
from pathlib import Path
from typing import NoReturn

from ...recovery.errors import explain
from ..imports import quick_imports
from . import quick_status

# As a shell reports SIGINT and SIGPIPE. Importing `signal` would take a millisecond.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def run() -> NoReturn:
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 (the caller closed it)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    arguments = sys.argv[1:]
    as_json = "--json" in arguments
    try:
        code = _perform(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except BrokenPipeError:
        os._exit(_PIPE_CLOSED)
    except Exception as error:
        from .console import print_error

        try:
            code = print_error(explain(error), as_json)
            sys.stdout.flush()
        except OSError:  # The output itself cannot be written, and Python would try once more.
            os._exit(explain(error).exit)
    sys.exit(code)


def _perform(arguments: list[str]) -> int:
    if output := quick_status.output(arguments):
        sys.stdout.write(output)
        return 0
    with quick_imports():
        from .commands import parse_and_perform
    return parse_and_perform(arguments)
