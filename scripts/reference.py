"""Prints docs/reference.md from the declared operations and keymaps. `make docs` runs it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import fields

from heeler.supervisor.api.declaration import OPERATIONS, Callers, Operation, Parameter
from heeler.supervisor.api.mcp.schemas import TOOLS, input_schema
from heeler.tui.all_keys import KEYMAPS
from heeler.tui.keymap import SCREENS, Action

_OPENING = """\
<!-- Written by `make docs`. Change the declarations, not this file. -->

# Reference

[Commands](#commands) · [Agent tools](#agent-tools) · [Keys](#keys)"""

_COMMANDS = """\
With `--json`, any command prints one JSON object. For an error, that is
`{"error": {"code", "message", "next"}}`.

| Exit | Meaning |
|---|---|
| 0 | It worked. |
| 1 | The work or a check failed. |
| 2 | The command or its input is wrong. |
| 3 | A rule or limit forbids it. |
| 4 | The wait timed out, and the work continues. |
| 5 | Something waits for you. |"""

_TOOLS = "`heeler mcp` offers each caller only its own tools, and refuses unknown arguments."

_KEYS = "[`[keys]`](configuration.md#keys) gives an action other keys, by its id."


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    body = [line(row) for row in rows]
    return "\n".join([line(head), "|---" * len(head) + "|", *body]) if body else ""


def _description(operation: type[Operation[Any]], *callers: Callers) -> str:
    audience = "" if Callers.ANYONE in callers else f" For {' or '.join(callers)}."
    return " ".join(operation.description().split()).replace("<", r"\<") + audience


def _spelling(parameter: Parameter) -> str:
    if parameter.positional:
        return parameter.metavar if parameter.required else f"[{parameter.metavar}]"
    return f"--{parameter.name.replace('_', '-')} {parameter.metavar}".rstrip()


def _meaning(parameter: Parameter, default: object) -> str:
    shown = default and isinstance(default, str | int | float)
    return parameter.description + (f" Default: `{default}`." if shown else "")


def commands() -> Iterator[str]:
    yield from ("## Commands", _COMMANDS)
    for operation in (each for each in OPERATIONS.values() if not each.internal):
        parameters = operation.parameters()
        defaults = {field.name: field.default for field in fields(operation)}
        usage = [operation.command, *(_spelling(each) for each in parameters if each.positional)]
        yield f"### `heeler {' '.join(usage)}`"
        yield _description(operation, operation.callers)
        rows = (
            (f"`{_spelling(each)}`", _meaning(each, defaults[each.attribute]))
            for each in parameters
        )
        yield _table(("Argument", "Meaning"), rows)


def _type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return " or ".join(f"`{str(value).lower()}`" for value in schema["enum"])
    if "maximum" in schema:
        return f"{schema['minimum']} to {schema['maximum']}"
    return schema.get("type", "object")


def tools() -> Iterator[str]:
    yield from ("## Agent tools", _TOOLS)
    for name, operation in TOOLS.items():
        schema = input_schema(operation)["properties"]
        yield from (f"### `{name}`", _description(operation, *operation.tool_for))
        rows = (
            (
                f"`{each.name}`",
                _type(schema[each.name]) + ", required" * each.required,
                each.description,
            )
            for each in operation.parameters()
        )
        yield _table(("Argument", "Type", "Meaning"), rows)


def _keys(listed: Iterable[Action[Any]]) -> str:
    keyed = (each for each in listed if each.keys)
    rows = (
        (" ".join(f"`{key}`" for key in each.keys), each.description, f"`{each.id}`")
        for each in keyed
    )
    return _table(("Key", "Does", "Id"), rows)


def keys() -> Iterator[str]:
    everywhere = KEYMAPS["cockpit"].groups["Heeler"]
    yield from ("## Keys", _KEYS, "### Every screen", _keys(everywhere))
    for screen in SCREENS:
        own = (each for each in KEYMAPS[screen].actions.values() if each not in everywhere)
        yield from (f"### {screen.title()}", _keys(own))


if __name__ == "__main__":
    print("\n\n".join(filter(None, [_OPENING, *commands(), *tools(), *keys()])))
