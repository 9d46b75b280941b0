"""`adopter.py ARGUMENTS...` runs `sh`, and becomes the parent of whatever that leaves running.

A host on a pipe descends from its home's supervisor, which a pane may have started. The host's own
supervisor would then be handed to that pane's launcher, and be ended with that run. This process is
spared instead, with all below it, because it is started with the mark of the home's supervisor.
"""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress

_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    told, tell = os.pipe()
    if os.fork():
        os.close(tell)
        sys.exit(int(os.read(told, 8) or 1))
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    del os.environ["HEELER_SUPERVISOR"]
    command = subprocess.Popen(["sh", *sys.argv[1:]])
    os.closerange(0, 3)
    with suppress(ChildProcessError):
        while ended := os.wait():
            if ended[0] == command.pid:
                with suppress(BrokenPipeError):
                    os.write(tell, b"%d" % os.waitstatus_to_exitcode(ended[1]))
