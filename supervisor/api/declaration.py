"""How an operation is declared. The socket, the CLI, the palette and the docs all read this."""

import inspect
from enum import StrEnum
from types import NoneType
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, get_args

from msgspec import Meta, Struct
from msgspec.structs import fields

Answer = TypeVar("Answer")


class Callers(StrEnum):
    """Who may call an operation."""

    ANYONE = "anyone"
    OWNER = "the operator or a parent"
    OPERATOR = "the operator"
    APPROVER = "the operator, and never through an agent of their own"
    PARENT = "a parent"
    WORKER = "a step's agent"
    REVIEWER = "a step's reviewer"
    JUDGE = "the judge of a step's candidates"


class Parameter(NamedTuple):
    name: str
    attribute: str
    type: Any
    """Without the None of one that may be left out."""
    required: bool
    description: str
    metavar: str
    positional: bool


class Operation(Struct, Generic[Answer], frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Its fields are the arguments, its docstring the description, and `Answer` the reply."""

    command: ClassVar[str]
    callers: ClassVar[Callers] = Callers.ANYONE
    repeatable: ClassVar[bool] = False
    """Asking twice is harmless, so a client asks again if the supervisor dies meanwhile."""
    internal: ClassVar[bool] = False
    """It is no command."""
    tool_for: ClassVar[tuple[Callers, ...]] = ()
    """Who is offered it as an agent tool. A command that starts with `tool` is only that."""
    stages: ClassVar[tuple[str, ...]] = ()
    """It is a tool only in these stages of a lifecycle."""

    def __init_subclass__(cls) -> None:
        if "command" in vars(cls):
            OPERATIONS[cls.command] = cls

    @classmethod
    def tool_name(cls) -> str:
        return cls.command.removeprefix("tool ").replace(" ", "_")

    @classmethod
    def answer_type(cls) -> Any:
        return get_args(getattr(cls, "__orig_bases__")[0])[0]  # noqa: B009 (no stub declares it)

    @classmethod
    def parameters(cls) -> list[Parameter]:
        found = []
        for field in fields(cls):
            kind, meta = get_args(field.type)
            if NoneType in get_args(kind):
                (kind,) = (member for member in get_args(kind) if member is not NoneType)
            extra = meta.extra or {}
            shape = extra.get("metavar", ""), extra.get("positional", False)
            names = field.encode_name, field.name
            found.append(Parameter(*names, kind, field.required, meta.description, *shape))
        return found

    @classmethod
    def description(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def headline(cls) -> str:
        return cls.description().partition("\n")[0]


OPERATIONS: dict[str, type[Operation[Any]]] = {}


class Upload(Struct, frozen=True):
    """A file that the caller read, since the supervisor cannot see its pipes."""

    name: str
    data: bytes


def argument(metavar: str, description: str) -> Meta:
    return Meta(description=description, extra={"metavar": metavar, "positional": True})


def option(metavar: str, description: str) -> Meta:
    return Meta(description=description, extra={"metavar": metavar})


def flag(description: str) -> Meta:
    return Meta(description=description)
