"""The hook that older settings and panes name. It hands over to `hook.sh`."""

import os
import sys

from ..hooks import script

if __name__ == "__main__":
    os.execv("/bin/sh", script("claude", *sys.argv[1:]))
