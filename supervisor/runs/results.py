"""A turn's result, as the store keeps it."""

from ...recovery.results import Results
from ..engine.store import Store


def of(store: Store) -> Results:
    return store.results
