"""`slow_pipe.py SECONDS COMMAND...` runs a command whose input and output each arrive that late."""

import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress


def carry(source, target, seconds):
    on_the_way = queue.SimpleQueue()

    def read():
        while data := os.read(source.fileno(), 2**16):
            on_the_way.put((time.monotonic() + seconds, data))
        on_the_way.put(None)

    threading.Thread(target=read, daemon=True).start()
    with suppress(BrokenPipeError), target:
        for due, data in iter(on_the_way.get, None):
            time.sleep(max(0, due - time.monotonic()))
            target.write(data)
            target.flush()


if __name__ == "__main__":
    delay = float(sys.argv[1])
    child = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=carry, args=(sys.stdin, child.stdin, delay), daemon=True).start()
    carry(child.stdout, sys.stdout.buffer, delay)
    os._exit(0)
