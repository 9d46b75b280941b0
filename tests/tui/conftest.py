from contextlib import ExitStack

import pytest

from support.terminal import open_heeler


@pytest.fixture
def cockpit(heeler):
    with ExitStack() as terminals:
        yield lambda *arguments, **options: terminals.enter_context(
            open_heeler(heeler, *arguments, **options)
        )
