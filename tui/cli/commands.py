"""Builds the command tree from the declared operations."""

import os
from contextlib import suppress
from enum import EnumType
from functools import partial
from typing import Any, Literal, get_args, get_origin

import click
import msgspec

from ...recovery.errors import BadInput
from ...supervisor.api import operations
from ...supervisor.api.declaration import OPERATIONS, Operation, Parameter, Upload
from ...supervisor.api.wire import read_upload
from ...supervisor.model.spending import MOST_USD
from ...supervisor.text import nearest
from ...supervisor.version import VERSION
from .console import COMPLETING, Console
from .dispatch import perform

_GROUPS = {
    "plan": "Check, start and follow plans.",
    "step": "Claim, finish, edit and retry a plan's steps.",
    "workflow": "Check, start and follow workflow templates.",
    "lifecycle": "Take a goal from definition to delivery, with an approved plan.",
    "message": "Write to a step or a coordinator, and read your inbox.",
}


def _json_flag() -> click.Option:
    return click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")


def _upload(name: str) -> Upload:
    if COMPLETING in os.environ:
        return Upload(name, b"")  # Reading `-` would hang the shell.
    try:
        with click.open_file(name, "rb") as file:
            return read_upload(name, file)
    except OSError as error:
        raise BadInput("unreadable_file", f"Cannot read {name}: {error.strerror}.") from None


def _json_object(source: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(source, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise click.BadParameter(f"this is not a JSON object: {error}.") from None


def _seconds(source: str) -> float:
    if not 0 <= (seconds := float(source)) < 1e9:
        raise click.BadParameter(f"{source} is not a number of seconds.")
    return seconds


def _dollars(source: str) -> float:
    with suppress(ValueError):
        if 0 <= (usd := float(source.removeprefix("$"))) <= MOST_USD:
            return usd
    raise click.BadParameter(f"{source} is not an amount of dollars, such as 2.50.")


def _converter(kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False)
    if isinstance(kind, EnumType):
        return click.Choice(list(kind), case_sensitive=False)
    special = {Upload: _upload, dict: _json_object, float: _seconds}
    return special.get(get_origin(kind) or kind, kind)


def _values(field: Parameter, context: click.Context, _: object, beginning: str) -> list[Any]:
    from .completion import values

    return values(field, context, beginning)


class _Command(click.Command):
    def __init__(self, operation: type[Operation[Any]]) -> None:
        parameters: list[click.Parameter] = []
        self._arguments: list[tuple[str, str]] = []
        places = [field for field in operation.parameters() if field.positional]
        shifts = len(places) == 2 and places[1].required and not places[0].required
        self._shifts = [field.name for field in places] if shifts else None
        for field in operation.parameters():
            names = [f"--{field.name.replace('_', '-')}", field.attribute]
            kind = _dollars if field.name.endswith("usd") else _converter(field.type)
            values = None if isinstance(kind, click.Choice) else partial(_values, field)
            if field.positional:
                metavar = field.metavar if field.required else f"[{field.metavar}]"
                rest = get_origin(kind) is list
                parameters.append(
                    click.Argument(
                        [field.name],
                        nargs=-1 if rest else 1,
                        required=field.required and not shifts,
                        type=str if rest else kind,
                        metavar=f"[-- {field.metavar}...]" if rest else metavar,
                        shell_complete=values,
                    )
                )
                self._arguments.append((field.metavar, field.description))
            elif get_origin(kind) is list:
                many = {"multiple": True, "metavar": field.metavar}
                parameters.append(
                    click.Option(names, help=f"{field.description} Repeatable.", **many)
                )
            elif kind is bool:
                parameters.append(click.Option(names, is_flag=True, help=field.description))
            else:
                parameters.append(
                    click.Option(
                        names,
                        type=kind,
                        metavar=field.metavar,
                        help=field.description,
                        required=field.required,
                        shell_complete=values,
                    )
                )
        super().__init__(
            operation.command.split()[-1],
            params=[*parameters, _json_flag()],
            help=operation.description(),
            short_help=operation.headline(),
        )
        self._operation = operation

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self._arguments:
            with formatter.section("Arguments"):
                formatter.write_dl(self._arguments)
        super().format_options(ctx, formatter)
        if below := self._below():
            with formatter.section("Commands"):
                formatter.write_dl(below)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        below = [CompletionItem(name, help=headline) for name, headline in self._below()]
        matching = [item for item in below if item.value.startswith(incomplete)]
        return [*matching, *super().shell_complete(ctx, incomplete)]

    def _below(self) -> list[tuple[str, str]]:
        prefix = f"{self._operation.command} "
        return [
            (name.removeprefix(prefix), operation.headline())
            for name, operation in OPERATIONS.items()
            if name.startswith(prefix) and not operation.internal
        ]

    def invoke(self, ctx: click.Context) -> int:
        given = {name: value for name, value in ctx.params.items() if value not in (None, ())}
        given |= {name: list(value) for name, value in given.items() if isinstance(value, tuple)}
        # In `[STEP] TEXT`, a lone argument is the required one.
        if self._shifts and self._shifts[1] not in given:
            if self._shifts[0] not in given:
                ctx.fail(f"Missing argument '{self._shifts[1].upper()}'.")
            given[self._shifts[1]] = given.pop(self._shifts[0])
        above = (each.params["as_json"] for each in (ctx.parent, ctx.find_root()) if each)
        as_json = given.pop("as_json") or any(above)
        return perform(Console(as_json), self._operation(**given))


class _Group(click.Group):
    """Builds only the command that is asked for, which keeps each call quick."""

    prefix = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        public = (command for command, operation in OPERATIONS.items() if not operation.internal)
        below = (name.removeprefix(self.prefix) for name in public if name.startswith(self.prefix))
        return list(dict.fromkeys(name.split()[0] for name in below))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if operation := OPERATIONS.get(self.prefix + cmd_name):
            return None if operation.internal else _Command(operation)
        if not self.prefix and cmd_name in _GROUPS:
            group = _Group(
                cmd_name, help=_GROUPS[cmd_name], params=[_json_flag()], no_args_is_help=False
            )
            group.prefix = f"{cmd_name} "
            return group
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # `trash` is a command, and so is `trash restore`.
        if args[0] in OPERATIONS and args[1:] and (inner := OPERATIONS.get(" ".join(args[:2]))):
            return inner.command, _Command(inner), args[2:]
        if args[0] not in (known := self.list_commands(ctx)) and not ctx.resilient_parsing:
            ctx.fail(f"There is no command `{args[0]}`.{nearest(args[0], known)}")
        return super().resolve_command(ctx, args)


class _Heeler(_Group):
    def invoke(self, ctx: click.Context) -> int:
        code = super().invoke(ctx)
        if ctx.invoked_subcommand:
            return code
        if instruction := os.environ.get(COMPLETING):
            from .completion import complete

            return complete(self, instruction)
        return perform(Console(ctx.params["as_json"]), operations.Ui())


heeler = _Heeler(
    "heeler",
    help="A terminal supervisor for coding agents. Without a command, it opens the cockpit.",
    params=[_json_flag()],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(VERSION, prog_name="heeler", message="%(prog)s %(version)s")(heeler)


def parse_and_perform(arguments: list[str]) -> int:
    try:
        with heeler.make_context("heeler", arguments) as context:
            return heeler.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "heeler"
        raise BadInput("usage", error.format_message(), f"See `{command} --help`.") from None
