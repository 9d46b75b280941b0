"""Waiting on a condition, with a deadline that only a fault should reach."""

import time


def _briefly(_):
    time.sleep(0.02)


def until(condition, what="the condition", timeout=120, pause=_briefly):
    """The condition's first true value. Between looks, `pause` is given the seconds left."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if (left := deadline - time.monotonic()) <= 0:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        pause(left)
    return value
