"""The tool server's process, which `daemon/tool_server.py` starts."""

import sys

from .sdk import load_sparingly


def main() -> None:
    load_sparingly()
    from .server import serve

    serve(int(sys.argv[1]))


if __name__ == "__main__":
    main()
