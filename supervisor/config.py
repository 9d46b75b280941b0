"""The user's configuration: agents, profiles, limits and the cockpit's settings."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, field

from ..recovery.errors import BadInput
from . import text
from .runs.records import Access

Positive = Annotated[int, Meta(gt=0)]
Theme = Literal["terminal", "dark", "light", "gruvbox", "nord", "solarized-light"]
AlertKind = Literal["question", "approval", "failure", "residue", "unread"]


class Section(Struct, frozen=True, kw_only=True):
    pass


class AgentConfig(Section, frozen=True, kw_only=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The program and its arguments."""
    resume: tuple[str, ...] = ()
    """The command that continues a conversation, if its transcript exists."""
    send: tuple[str, ...] = ()
    """The command that hands `{message_file}` to the running agent."""
    transcript: str | None = None
    """The file in which it records each message that it takes."""
    input_prompt: str | None = None
    """Without `send`: allows typing, while it is idle and the cursor's line shows just this."""


class Profile(Section, frozen=True, kw_only=True):
    agent: str | None = None
    """claude, codex, pi, shell, or one of `agents`."""
    model: str | None = None
    """As that agent names it."""
    access: Access = "write"
    """Only `write` and `lead` may change files."""
    preamble: str = ""
    """Goes before the first prompt."""
    args: tuple[str, ...] = ()
    """More arguments for the agent's program."""
    env: dict[str, str] = {}
    """Variables to lay over the caller's."""
    allow: tuple[str, ...] = ()
    """The commands that it may run unasked, each as its first words: `git commit`, `pytest`."""


class Limits(Section, frozen=True, kw_only=True):
    live_runs: Positive = 64
    """In all repositories together."""
    working_steps: Positive = 8
    """For a plan that does not set `parallel`."""
    workers_per_parent: Positive = 1
    depth: Positive = 3
    """Of plans within plans."""
    plan_steps: Positive = 10_000
    plan_file_bytes: Positive = 5 * 2**20
    prompt_bytes: Positive = 2**20
    message_bytes: Positive = 64 * 2**10
    """Also for a handoff or a note."""
    verify_seconds: Positive = 3600
    heartbeat_seconds: Positive = 900
    """For which a lifecycle's stage may be silent."""
    setup_seconds: Positive = 1800


class CockpitConfig(Section, frozen=True, kw_only=True):
    theme: Theme = "terminal"
    """`terminal` keeps the terminal's own colours."""
    bell: bool = True
    """A new alert rings the terminal."""
    notify: tuple[str, ...] = ()
    """The command to run for a new alert, with `{title}`, `{message}` and `{kind}`."""
    quiet: tuple[AlertKind, ...] = ()
    """The kinds of alert that neither ring nor notify."""
    clipboard: tuple[str, ...] = ()
    """The command that is given copied text on its standard input, instead of OSC 52."""
    everywhere: bool = False
    """Open on every repository, and not only the one that you are in."""


BUILT_IN_PROFILES = {
    "worker": Profile(access="write"),
    "scout": Profile(access="read"),
    "researcher": Profile(access="research"),
    "lead": Profile(access="lead"),
}


class Config(Section, frozen=True, kw_only=True):
    default_agent: str | None = None
    """The default is the first of claude, codex and pi on PATH."""
    stop_subagents_on_abort: bool = False
    """Aborting a parent's turn stops its subagents, besides cancelling its wait."""
    agents: dict[str, AgentConfig] = {}
    profiles: dict[str, Profile] = field(default_factory=BUILT_IN_PROFILES.copy)
    limits: Limits = Limits()
    cockpit: CockpitConfig = CockpitConfig()
    keys: dict[str, tuple[str, ...]] = {}
    """An action's id, with the keys that replace its own."""

    def profile(self, name: str) -> Profile:
        if name not in self.profiles:
            raise BadInput(
                "unknown_profile",
                f"There is no profile `{name}`.{text.nearest(name, self.profiles)}",
                f"The profiles are {', '.join(self.profiles)}.",
            )
        return self.profiles[name]


def load(file: Path) -> Config:
    if not file.exists():
        return Config()
    reader = Reader(file, file.read_bytes())
    table = reader.top
    agents = {
        name: reader.section(AgentConfig, values, "agents", name)
        for name, values in reader.table(table.pop("agents", {}), "agents").items()
    }
    profiles = dict(BUILT_IN_PROFILES)
    for name, values in reader.table(table.pop("profiles", {}), "profiles").items():
        inherited = msgspec.to_builtins(profiles.get(name, Profile()))
        given = reader.table(values, "profiles", name)
        profiles[name] = reader.section(Profile, inherited | given, "profiles", name)
    limits = reader.section(Limits, table.pop("limits", {}), "limits")
    cockpit = reader.section(CockpitConfig, table.pop("cockpit", {}), "cockpit")
    keys = {
        action: reader.texts(given, "keys", action)
        for action, given in reader.table(table.pop("keys", {}), "keys").items()
    }
    return msgspec.structs.replace(
        reader.section(Config, table),
        agents=agents,
        profiles=profiles,
        limits=limits,
        cockpit=cockpit,
        keys=keys,
    )


def _words(kind: Any) -> tuple[str, ...]:
    """Those that a field's type allows, if it lists them."""
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(word for inner in get_args(kind) for word in _words(inner))


# tomllib takes time and memory by the square of a dotted key's length.
_DEEP_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}"""

_S = TypeVar("_S", bound=Section)


class Reader:
    """Turns TOML tables into sections, or into errors that name the line."""

    def __init__(self, file: Path, data: bytes) -> None:
        self._file = file
        self._source = text.decode(str(file), data).replace("\r", "\n")
        try:
            if re.search(_DEEP_KEY, self._source):
                raise RecursionError
            self.top = tomllib.loads(self._source)
        except RecursionError:
            raise BadInput(
                "bad_config", f"{file} is nested too deeply.", "Mend the file."
            ) from None
        except ValueError as error:
            lines = self._source.split("\n")
            at = re.search(r"at line (\d+)", str(error))
            advice = text.paste_advice(lines[int(at[1]) - 1]) if at else ""
            raise BadInput("bad_config", f"{file}: {error}.{advice}", "Mend the file.") from None

    def table(self, value: Any, *path: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.error(path, f"`{'.'.join(path)}` must be a table.")
        return value

    def texts(self, value: Any, *path: str) -> tuple[str, ...]:
        listed = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in listed):
            raise self.error(
                path, f"`{'.'.join(path)}` must be a text in quotes, or a list of them."
            )
        return tuple(listed)

    def section(self, kind: type[_S], value: Any, *path: str) -> _S:
        known = kind.__struct_fields__
        for key in self.table(value, *path):
            if key not in known:
                raise self.error((*path, key), f"Unknown key `{key}`.{text.nearest(key, known)}")
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            problem, _, where = str(error).partition(" - at `$.")
            path = (*path, *re.findall(r"^\w+", where))
            hint = ""
            if wrong := re.fullmatch("Invalid enum value .(.*).", problem):
                words = _words(kind.__annotations__[path[-1]])
                hint = text.nearest(wrong[1], words) or f" Use one of: {', '.join(words)}."
            raise self.error(path, f"`{'.'.join(path)}`: {problem}.{hint}") from None

    def error(self, path: tuple[str, ...], problem: str) -> BadInput:
        # tomllib keeps no positions, so the path's keys are looked for one after another.
        position = 0
        for key in path:
            pattern = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
            found = pattern.search(self._source, position)
            position = found.start() if found else position
        line = self._source.count("\n", 0, position) + 1
        return BadInput("bad_config", f"{self._file}:{line}: {problem}", "Mend the file.")
