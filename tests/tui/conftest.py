"""The fixture that opens the cockpit in a real terminal."""

from contextlib import ExitStack

import pytest

from support.terminal import open_heeler


@pytest.fixture
def cockpit(heeler):
    """Opens a terminal with the `heeler` program in it, as often as it is called."""

    def open_terminal(*arguments, **options):
        # A supervisor that the cockpit started would be no fork.
        if heeler.forks and not heeler.home.database.exists():
            heeler("info")
        return terminals.enter_context(open_heeler(heeler, *arguments, fork=True, **options))

    with ExitStack() as terminals:
        yield open_terminal
