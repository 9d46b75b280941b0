"""The `heeler` program."""

from typing import NoReturn

from .imports import quick_imports


def main() -> NoReturn:
    with quick_imports():
        from .cli.program import run
    run()
