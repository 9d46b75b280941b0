"""The text of work that was found or thrown away."""

import shlex

from ....supervisor.api import views
from ....supervisor.display.tables import table
from ....supervisor.text import listed, plural


def matches(view: views.Matches) -> str:
    rows = [(each.run or "", each.step or each.name, each.excerpt) for each in view.matches]
    return "\n".join(table([("RUN", "NAME", ""), *rows])) if rows else "Nothing matches."


def discarded(view: views.Discarded) -> str:
    if not view.trash:
        return "There was nothing to throw away."
    taken = [plural(len(view.commits), "commit")] if view.commits else []
    taken += [listed([*view.files], 5)] if view.files else []
    return (
        f"Moved {' and '.join(taken) or 'its branch'} to the trash. "
        f"To undo that: heeler trash restore {shlex.quote(view.trash)}"
    )
