"""Shell completion. click does the shells' part, and a running supervisor knows the names."""

import shlex
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import click
from click import shell_completion
from click.shell_completion import CompletionItem

from ...recovery.errors import HeelerError
from ...supervisor import startup
from ...supervisor.api import operations
from ...supervisor.api.declaration import Parameter
from .console import COMPLETING, Console

_NAMED: dict[str, operations.Named] = {
    "RUN": "runs",
    "PLAN": "plans",
    "STEP": "steps",
    "BLOCKER": "steps",
    "P": "profiles",
    "A": "agents",
    "HOST": "hosts",
    "H": "hosts and labels",
}
_PATHS = {"F": "file", "FILE": "file", "NAME|FILE": "file", "DIR": "dir"}


@shell_completion.add_completion_class
class _Bash(shell_completion.BashComplete):
    def format_completion(self, item: CompletionItem[Any]) -> str:
        # zsh and fish quote a name themselves. bash would put `$(…)` on the line as it is.
        return f"{item.type},{shlex.quote(item.value)}"


def script(shell: str) -> str:
    """What a shell evaluates once, so that Tab asks Heeler."""
    kind = shell_completion.get_completion_class(shell)
    assert kind
    return kind(click.Command("heeler"), {}, "heeler", COMPLETING).source()


def complete(command: click.Command, instruction: str) -> int:
    return shell_completion.shell_complete(command, {}, "heeler", COMPLETING, instruction)


def values(field: Parameter, context: click.Context, beginning: str) -> list[CompletionItem[str]]:
    if kind := _PATHS.get(field.metavar):
        return [CompletionItem(beginning, type=kind)]
    if field.metavar == "BLOCKER" and "/" not in beginning:
        plan = f"{PurePath(context.params.get('step') or '').parent}/"
        steps = _names("steps", plan + beginning)
        return [CompletionItem(name.removeprefix(plan), help=how) for name, how in steps.items()]
    found: dict[str, str] = {}
    for each in filter(_NAMED.__contains__, field.metavar.split("|")):
        found |= _names(_NAMED[each], beginning)
    return [CompletionItem(name, help=how) for name, how in found.items()]


def _names(of: operations.Named, beginning: str) -> dict[str, str]:
    """A press of Tab starts no supervisor, and prints no error into the line being typed."""
    with suppress(HeelerError, OSError):
        console = Console(as_json=False)
        if connection := startup.connect(console.home):
            connection.close()
            found = console.client.call(operations.Names(of, beginning))
            return {name: how for name, how in found.items() if (name + how).isprintable()}
    return {}
