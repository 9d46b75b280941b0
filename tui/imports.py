"""Makes a large import quicker, by pausing the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """What is imported lives for good, so the collector need not search it, now or at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
