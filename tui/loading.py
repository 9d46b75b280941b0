"""Makes a large import quicker."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """What is imported lives for good, so the collector need not search it, now or at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
