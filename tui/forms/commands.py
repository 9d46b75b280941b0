"""Makes a form from an operation's declaration, as the CLI makes its options."""

from collections.abc import Callable, Mapping
from enum import EnumType
from typing import Any, Literal, get_args, get_origin

import msgspec
from textual.widget import Widget

from ...recovery.errors import BadInput
from ...supervisor.api.declaration import Operation, Parameter, Upload
from ..connection import Connection
from ..dialogs.consent import Caller
from .fields import Choice, Task, entry, items, text_of
from .file_field import FileField
from .form import Form

_FOR_SCRIPTS = ("wait", "follow", "yes", "color", "owner_pid")
_PROSE = ("TEXT", "TASK", "SCRIPT")

Field = tuple[Widget, Callable[[], Any]]
"""With what reads it. That gives None for one that was left empty."""


def asked_for(operation: type[Operation[Any]]) -> list[Parameter]:
    """The cockpit never waits, and asks for consent by itself."""
    return [
        each
        for each in operation.parameters()
        if each.name not in _FOR_SCRIPTS and each.metavar != "S"
    ]


def command_form(
    operation: type[Operation[Any]],
    known: Mapping[str, str],
    connection: Connection,
    caller: Caller,
) -> Form[Any]:
    """`known` fills in the fields with these metavars, such as STEP."""
    parameters = asked_for(operation)
    defaults = {field.name: field.default for field in msgspec.structs.fields(operation)}
    fields = [
        field_for(each, known.get(each.metavar, ""), defaults[each.attribute], connection)
        for each in parameters
    ]

    def make() -> Operation[Any]:
        given = {}
        for parameter, (_, read) in zip(parameters, fields, strict=True):
            if (value := read()) is not None:
                given[parameter.attribute] = value
            elif parameter.required:
                raise BadInput("usage", f"`{_label(parameter)}` is needed.")
        return operation(**given)

    widgets = {_label(each): widget for each, (widget, _) in zip(parameters, fields, strict=True)}
    note = " ".join(operation.description().split())
    # Or the first key would replace what the selection has filled in.
    missing = (widgets[_label(p)] for p in parameters if p.required and p.metavar not in known)
    heading = f"heeler {operation.command}"
    return Form(heading, "run", caller, widgets, make, note, first=next(missing, None))


def field_for(parameter: Parameter, value: str, default: object, connection: Connection) -> Field:
    kind, hint = parameter.type, parameter.description
    if kind is Upload:
        file = FileField(connection, hint.replace("; - is standard input", ""))
        return file, lambda: file.upload() if file.value else None
    if kind is bool:
        flag = Choice(["no", "yes"], "no", hint)
        return flag, lambda: flag.value == "yes"
    if get_origin(kind) is Literal and default in get_args(kind):
        word = Choice([*get_args(kind)], str(default))
        return word, lambda: word.value
    if get_origin(kind) is Literal:
        # None is chosen in advance, or a stray enter would allow a request or accept some work.
        word = entry(hint)
        return word, lambda: text_of(word) or None
    if isinstance(kind, EnumType):
        choice = Choice([*map(str, kind)], str(default))
        return choice, lambda: kind(choice.value)
    if get_origin(kind) is list:
        lines = Task(f"{hint} One a line.", short=True)
        return lines, lambda: items(lines.text, "\n") or None
    if kind is str:
        prose = parameter.metavar in _PROSE
        words = Task(hint, short=True) if prose else entry(hint, value)
        return words, lambda: text_of(words) or None
    data = entry(f"JSON. {hint}" if get_origin(kind) is dict else hint)

    def decoded() -> Any:
        try:
            return msgspec.json.decode(text_of(data), type=kind) if text_of(data) else None
        except msgspec.DecodeError as error:
            what = {int: "a whole number", float: "a number"}.get(kind, f"a JSON object: {error}")
            raise BadInput("usage", f"`{_label(parameter)}` is not {what}.") from None

    return data, decoded


def _label(parameter: Parameter) -> str:
    return parameter.name.replace("_", " ").capitalize()
