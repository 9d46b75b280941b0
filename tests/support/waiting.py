"""Waiting on a condition, with a deadline that only a fault should reach."""

import time


def until(condition, what="the condition", timeout=40):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.02)
    return value
