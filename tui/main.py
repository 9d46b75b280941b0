"""The `heeler` program."""

import sys

TYPE_CHECKING = False  # `heeler mcp` has no time to import `typing`.
if TYPE_CHECKING:
    from typing import NoReturn


def main() -> "NoReturn":
    if sys.argv[1:] in (["mcp"], ["mcp", "--integrated"]):
        from ..supervisor.api.mcp.start import become_relay

        become_relay(integrated="--integrated" in sys.argv)

    if sys.argv[1:] == ["bridge"]:
        from ..supervisor.api.bridge import serve

        serve()

    from .imports import quick_imports

    with quick_imports():
        from .cli.program import run
    run()
