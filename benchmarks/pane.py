"""Stands in for an agent: echoes keys, and is quiet, busy or flooding.

Usage: python pane.py MODE
"""

import itertools
import os
import select
import sys
import termios
import time
import tty


def main(mode: str) -> None:
    terminal = os.open("/dev/tty", os.O_RDWR)
    tty.setcbreak(terminal, termios.TCSANOW)
    os.write(terminal, b"pane-ready\n")
    period = {"quiet": 3600, "busy": 0.1, "flood": 0}[mode]
    due = time.monotonic()
    for number in itertools.count():
        due += period
        while select.select([terminal], [], [], max(0, due - time.monotonic()))[0]:
            os.write(terminal, os.read(terminal, 1024))
        line = f"\x1b[3{number % 6 + 1}mpane-ready {number}\x1b[m {os.urandom(12).hex()}\n"
        os.write(terminal, line.encode() * (100 if mode == "flood" else 1))


main(sys.argv[1])
