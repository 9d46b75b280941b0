"""The text that compares a step's candidates."""

from ....supervisor.api import views
from ....supervisor.display.tables import table
from ...appearance.candidates import HEADINGS, cells


def comparison(view: views.Comparison) -> str:
    rows = table([[*map(str.upper, HEADINGS)], *(cells(view, each) for each in view.candidates)])
    if view.between:
        rows += [
            "",
            f"The changes {'from' if view.between[1:] else 'of'} {' to '.join(view.between)}:",
        ]
        patches = (
            each.patch + "(The rest is too long to show.)" * each.cut for each in view.changes
        )
        rows += [patch.removesuffix("\n") for patch in patches] or ["There are none."]
    return "\n".join(rows)
