"""Runs one command, and turns whatever goes wrong into a message."""

import io
import os
import signal
import sys
from typing import NoReturn

import click

from ...recovery.errors import BadInput, explain
from .commands import heeler
from .console import print_error


def run() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    arguments = sys.argv[1:]
    as_json = "--json" in arguments
    try:
        with heeler.make_context("heeler", arguments) as context:
            code = heeler.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        code = done.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "heeler"
        usage = BadInput("usage", error.format_message(), f"See `{command} --help`.")
        code = print_error(usage, as_json)
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except Exception as error:
        code = print_error(explain(error), as_json)
    sys.exit(code)
