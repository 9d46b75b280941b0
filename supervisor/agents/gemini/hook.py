"""The hook that `heeler integrate` names, for when Python's upgrade has moved `hook.sh`."""

import os
import sys

from ..hooks import script

if __name__ == "__main__":
    os.execv("/bin/sh", script("gemini", *sys.argv[1:]))
