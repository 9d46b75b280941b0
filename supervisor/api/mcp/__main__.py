"""The tool server's process, which `daemon/tool_server.py` starts."""

import os
import sys

from .sdk import load_sparingly


def main() -> None:
    if "--whole-sdk" in sys.argv:
        from .server import serve
    else:
        try:
            load_sparingly()
            from .server import serve
        except Exception as error:
            # A later release of the SDK may need what was left out.
            print(f"The tool server loads the whole MCP SDK: {error!r}", file=sys.stderr)
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:], "--whole-sdk"])

    serve(int(sys.argv[1]))


if __name__ == "__main__":
    main()
