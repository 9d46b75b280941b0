"""A plan's progress while a command waits: redrawn on a terminal, a line a change in a pipe."""

import sys
import threading
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...supervisor.api.client import Client, Disconnected
from ...supervisor.api.operations import PlanWait, Watch
from ...supervisor.api.views import PlanView, StepView
from ...supervisor.display.tables import first_line
from ...supervisor.model.steps import StepStatus
from ...supervisor.text import printable
from .console import Console
from .render.plans import plan_lines, status_word

if TYPE_CHECKING:
    from rich.text import Text

_COLOURS = {"green": "✓✦", "cyan": "◐", "red": "✗", "yellow": "!◇"}


class Progress:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._plan: PlanView | None = None
        self._redrawn = sys.stdout.isatty() and not console.as_json

    def wait(self, asked: PlanWait) -> PlanView:
        client, over = self._console.client.another(), threading.Event()
        follower = threading.Thread(
            target=self._follow, args=(client, Watch(plan=asked.plan), over), daemon=True
        )
        with ExitStack() as stack:
            if self._redrawn:
                from rich.live import Live

                stack.enter_context(Live(get_renderable=self._picture, transient=True))
            follower.start()
            try:
                plan = self._console.client.call(asked)
            finally:
                over.set()
                client.close()
                follower.join()
        # The answer may overtake the last updates.
        self._absorb(plan, whole=True)
        return plan

    def _follow(self, client: Client, watch: Watch, over: threading.Event) -> None:
        # The command's own call reports errors. This only shows what it can.
        with suppress(HeelerError):
            while True:
                with suppress(Disconnected):
                    for update in client.stream(watch, resuming=True):
                        for plan in update.plans:
                            self._absorb(plan, whole=plan.name in update.reshaped)
                if over.wait(0.1):
                    return

    def _absorb(self, changed: PlanView, *, whole: bool) -> None:
        steps = {step.name: step for step in self._plan.steps} if self._plan else {}
        for step in changed.steps:
            earlier = steps.get(step.name)
            is_news = (
                _line(step) != _line(earlier) if earlier else step.status is not StepStatus.WAITING
            )
            if is_news and not self._redrawn:
                self._console.say(_line(step))
            steps[step.name] = step
        self._plan = changed if whole else replace(changed, steps=list(steps.values()))

    def _picture(self) -> "Text":
        from rich import get_console
        from rich.text import Text

        lines = plan_lines(self._plan) if self._plan else []
        if self._plan and len(lines) >= get_console().height:
            astir = (step for step in self._plan.steps if step.status in _ASTIR)
            lines = [lines[0], *map(_line, astir)]
        picture = Text(printable("\n".join(lines)), no_wrap=True, overflow="ellipsis")
        for colour, glyphs in _COLOURS.items():
            picture.highlight_regex(f"[{glyphs}](?=[ ─│])", colour)
        return picture


_ASTIR = (StepStatus.WORKING, StepStatus.BLOCKED, StepStatus.FAILED)


def _line(step: StepView) -> str:
    # What a gate waits for changes with each step before it, which has had its own line.
    telling = step.reason and (step.status is not StepStatus.WAITING or step.needs_refresh)
    reason = f": {first_line(step.reason)}" if telling else ""
    clashes = "".join(f", and clashes {clash}" for clash in step.clashes)
    return f"{step.address} {status_word(step)}{clashes}{reason}"
