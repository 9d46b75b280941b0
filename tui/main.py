"""The `heeler` program."""

from typing import NoReturn

from .loading import loading


def main() -> NoReturn:
    with loading():
        from .cli.program import run
    run()
