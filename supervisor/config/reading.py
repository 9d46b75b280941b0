"""Reads the configuration file, and refuses a bad one with the line that is to blame."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .. import text
from ..formats.toml import Reader, Section
from ..model.hosts import ANY, LOCAL
from .sections import (
    BUILT_IN_PROFILES,
    AgentConfig,
    CockpitConfig,
    Config,
    Grants,
    HostConfig,
    Limits,
    Notify,
    Price,
    Profile,
    Sandbox,
)

_G = TypeVar("_G", bound=Grants)
_A_PATH = (r"/.*|~(/.*)?", "must begin with / or ~/")
_GRANTED = {
    "write": _A_PATH,
    "read": _A_PATH,
    "domains": (
        r"(\*|(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*)(:([1-5]?\d{1,4}|6[0-4]\d{3}|65[0-5]\d\d))?",
        "must be a host, such as example.com, *.example.com or localhost:5432, and not a URL",
    ),
    "env": (r"[^=\s]+", "must be the name of a variable, without a value"),
}


def load(file: Path) -> Config:
    if not file.exists():
        return Config()
    reader = Reader(file, file.read_bytes())
    table = reader.top
    agents = {
        name: _agent(reader, name, values)
        for name, values in reader.table(table.pop("agents", {}), "agents").items()
    }
    profiles = dict(BUILT_IN_PROFILES)
    for name, values in reader.table(table.pop("profiles", {}), "profiles").items():
        profiles[name] = _profile(reader, name, values, profiles.get(name, Profile()))
    hosts = {
        name: _host(reader, name, values)
        for name, values in reader.table(table.pop("hosts", {}), "hosts").items()
    }
    prices = {
        name: reader.section(Price, values, "prices", name)
        for name, values in reader.table(table.pop("prices", {}), "prices").items()
    }
    for name, profile in profiles.items():
        for unknown in (each for each in profile.fallback if each not in profiles):
            problem = f"There is no profile `{unknown}`.{text.nearest(unknown, profiles)}"
            raise reader.error(("profiles", name, "fallback"), problem)
    limits = reader.section(Limits, table.pop("limits", {}), "limits")
    sandbox = grants(reader, Sandbox, table.pop("sandbox", {}))
    notify = reader.section(Notify, table.pop("notify", {}), "notify")
    _check_programs(reader, notify, ("command",), "notify")
    for number, url in enumerate(notify.urls, 1):
        if not re.match(r"\s*[\w+.-]+://", url):  # It is not quoted, since it holds a secret.
            problem = f"Entry {number} of `notify.urls` must begin with a service, as in `ntfy://`."
            raise reader.error(("notify", "urls"), problem)
    cockpit = reader.section(CockpitConfig, table.pop("cockpit", {}), "cockpit")
    _check_programs(reader, cockpit, ("notify", "clipboard"), "cockpit")
    keys = {
        action: reader.texts(given, "keys", action)
        for action, given in reader.table(table.pop("keys", {}), "keys").items()
    }
    return msgspec.structs.replace(
        reader.section(Config, table),
        agents=agents,
        profiles=profiles,
        hosts=hosts,
        prices=prices,
        limits=limits,
        sandbox=sandbox,
        notify=notify,
        cockpit=cockpit,
        keys=keys,
    )


def grants(reader: Reader, kind: type[_G], values: Any) -> _G:
    """Reads `[sandbox]`, in which a list may be written as its one entry."""
    given = reader.table(values, "sandbox")
    lists = {k: [v] for k, v in given.items() if isinstance(v, str) and k in _GRANTED}
    section = reader.section(kind, given | lists, "sandbox")
    for key in _GRANTED:
        _check_granted(reader, getattr(section, key), "sandbox", key)
    return section


def _check_granted(reader: Reader, entries: tuple[str, ...], *path: str) -> None:
    shape, rule = _GRANTED[path[-1]]
    for entry in (entry for entry in entries if not re.fullmatch(shape, entry)):
        raise reader.error(path, f"`{text.printable(entry)}` in `{'.'.join(path)}` {rule}.")


def _agent(reader: Reader, name: str, values: Any) -> AgentConfig:
    agent = reader.section(AgentConfig, values, "agents", name)
    _check_programs(reader, agent, ("command", "resume", "send"), "agents", name)
    _check_granted(reader, agent.domains, "agents", name, "domains")
    return agent


def _host(reader: Reader, name: str, values: Any) -> HostConfig:
    host = reader.section(HostConfig, values, *(path := ("hosts", name)))
    for word, *key in ((name,), *((label, "labels") for label in host.labels)):
        if word in (LOCAL, ANY):
            problem = f"`{word}` has a meaning of its own, so it cannot be a host's name or label."
            raise reader.error((*path, *key), problem)
        if not re.fullmatch(r"\w[\w.-]{0,63}", word):
            rule = "Use up to 64 letters, digits, `_`, `.` and `-`."
            problem = f"`{text.printable(word)}` cannot be a host's name or label. {rule}"
            raise reader.error((*path, *key), problem)
    if host.ssh is not None and not (
        re.fullmatch(r"(?!-)\S+", host.ssh) and host.ssh.isprintable()
    ):
        problem = f"`hosts.{name}.ssh` must be one destination, such as `me@box`."
        raise reader.error((*path, "ssh"), f"{problem} Options go in `ssh_args`.")
    if host.ssh_args and not host.ssh_args[0].startswith("-"):
        problem = f'`hosts.{name}.ssh_args` holds only options, such as `["-p", "2222"]`.'
        raise reader.error((*path, "ssh_args"), problem)
    if host.program is not None and not host.program.strip():
        raise reader.error((*path, "program"), f"`hosts.{name}.program` must name a program.")
    for number, variable in enumerate(host.env, 1):
        if not re.fullmatch(r"[^=\s*]+", variable):  # It is not quoted, as it may hold a secret.
            problem = f"Entry {number} of `hosts.{name}.env` must be just a variable's name."
            raise reader.error((*path, "env"), problem)
    return host


def _check_programs(reader: Reader, section: Section, keys: tuple[str, ...], *path: str) -> None:
    for key in keys:
        if (command := getattr(section, key)) and not command[0].strip():
            where = ".".join((*path, key))
            raise reader.error((*path, key), f"`{where}` must begin with a program.")


def _profile(reader: Reader, name: str, values: Any, inherited: Profile) -> Profile:
    given = reader.table(values, *(path := ("profiles", name)))
    for variable, value in reader.table(given.get("env", {}), *path, "env").items():
        if not re.fullmatch(r"[^=\s]+", variable) or not variable.isprintable():
            rule = "A name is not empty, and has no `=`, space or control character."
            problem = f"`{text.printable(variable)}` cannot be the name of a variable. {rule}"
            raise reader.error((*path, "env", variable), problem)
        if not isinstance(value, str):
            problem = f"The value of the variable `{variable}` must be a text in quotes."
            raise reader.error((*path, "env", variable), problem)
    profile = reader.section(Profile, msgspec.to_builtins(inherited) | given, *path)
    if not all(words.strip() for words in profile.allow):
        raise reader.error((*path, "allow"), "Each entry of `allow` must name a command.")
    return profile
