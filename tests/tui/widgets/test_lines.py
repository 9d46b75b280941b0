"""Text that must fit a width."""

import pytest

from heeler.tui.widgets.lines import shortened


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("short", "short"),
        ("port-the-module-47", "port-th…e-47"),
        ("注文注文注文注文一", "注文注 …文一"),
    ],
)
def test_a_long_name_keeps_its_end(name, shown):
    assert shortened(name, 12) == shown
