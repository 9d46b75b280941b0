"""Makes a worktree's commands find its own code, where the caller's variables name a checkout's."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...recovery.files import write_whole
from ...recovery.home import Home
from ..environments import Environment
from ..system.git.command import Git
from . import repo_config
from .checkouts import Checkouts, is_python_environment, own_git_folder, python_prefixes

# A list, and no rule such as "ends in PATH": DATABASE_PATH names data that should stay put.
_SEARCH_PATHS = (
    *("PYTHONPATH", "MYPYPATH", "JUPYTER_PATH", "NODE_PATH", "RUBYLIB", "RUBYPATH", "GEM_PATH"),
    *("PERL5LIB", "PERLLIB", "CLASSPATH", "GOPATH", "ERL_LIBS", "OCAMLPATH", "GHC_PACKAGE_PATH"),
    *("LD_LIBRARY_PATH", "LD_RUN_PATH", "LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH", "DYLD_FALLBACK_FRAMEWORK_PATH"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "PKG_CONFIG_PATH"),
    *("CMAKE_PREFIX_PATH", "CMAKE_MODULE_PATH", "CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH"),
    *("AMENT_PREFIX_PATH", "COLCON_PREFIX_PATH", "ROS_PACKAGE_PATH", "ACLOCAL_PATH"),
    *("R_LIBS", "R_LIBS_USER", "JULIA_LOAD_PATH", "GUILE_LOAD_PATH", "EMACSLOADPATH", "AWKPATH"),
    *("MATLABPATH", "OCTAVE_PATH", "TEXINPUTS", "BIBINPUTS", "SASS_PATH", "PSModulePath"),
    *("ANSIBLE_LIBRARY", "ANSIBLE_ROLES_PATH", "ANSIBLE_COLLECTIONS_PATH", "GI_TYPELIB_PATH"),
    *("CDPATH", "FPATH", "MANPATH", "INFOPATH", "LUA_PATH", "LUA_CPATH"),
)
# Each names the one project, or the one environment, that a tool runs and installs in.
_PROJECTS = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT", "PIPENV_PIPFILE"),
    *("PDM_PROJECT", "PIXI_PROJECT_MANIFEST", "PIXI_PROJECT_ROOT", "PYTHONUSERBASE", "GEM_HOME"),
    *("BUNDLE_GEMFILE", "BUNDLE_PATH", "BUNDLE_BIN", "GOWORK", "GOBIN", "JULIA_PROJECT"),
)
_HIDDEN_BUILDS = (".build", ".stack-work", ".output")

_LENT = "heeler-programs"
_GIT_COMMANDS = (
    r"^(filter\..*\.(clean|smudge|process)|diff\..*\.(textconv|command)|merge\..*\.driver"
    r"|hook\..*\.command|gpg\.(.*\.)?program)$"
)


def for_worktree(
    environment: Mapping[str, str], home: Home, worktree: Path, checkout: str | None = None
) -> Environment:
    """What lies in another working tree of the repository leads to its twin in this one."""
    twins = _Twins(Checkouts(worktree, home.state, checkout), worktree)
    changed = dict(environment)
    for name in changed.keys() & _PROJECTS:
        changed[name] = twins.of(changed[name])
    for name in changed.keys() & _SEARCH_PATHS:
        separator = ";" if name.startswith("LUA_") else os.pathsep
        changed[name] = separator.join(map(twins.of, changed[name].split(separator)))
    entries = environment.get("PATH", os.defpath).split(os.pathsep)
    own, replaced = twins.python_environment(environment)
    kept = (entry for entry in entries if Path(entry).parent not in replaced)
    path = [each for entry in kept for each in twins.on_path(entry)]
    if own:
        changed["VIRTUAL_ENV"] = str(own)
        path.insert(0, str(own / "bin"))
    if (lent := own_git_folder(worktree) / _LENT).is_dir():
        path.append(str(lent))
    return changed | {"PATH": os.pathsep.join(path)}


class _Twins:
    def __init__(self, checkouts: Checkouts, worktree: Path) -> None:
        self._checkouts = checkouts
        self._worktree = worktree

    def of(self, entry: str) -> str:
        if not (place := self._checkouts.place(entry)):
            return entry
        # To TeX, slashes at the end mean "and every folder below".
        return f"{self._worktree / place.name}{entry[len(entry.rstrip('/')) :]}"

    def on_path(self, entry: str) -> Iterator[str]:
        """Other people's tools stay within reach while the worktree has none of its own.

        Nothing stays that would run a checkout's code, not even a copy that set-up brought.
        """
        if not (place := self._checkouts.place(entry)):
            yield entry
            return
        twin = self._worktree / place.name
        if not self._foreign_code(twin.parent):
            yield self.of(entry)
        parts, prefix = place.name.parts, Path(entry).parent
        hidden = any(each[0] == "." and each not in _HIDDEN_BUILDS for each in parts)
        tools = (hidden or is_python_environment(prefix)) and os.path.isdir(entry)  # noqa: PTH112
        if tools and not os.path.isdir(twin) and not self._foreign_code(prefix):  # noqa: PTH112
            yield entry

    def python_environment(self, environment: Mapping[str, str]) -> tuple[Path | None, set[Path]]:
        """The worktree's own, where the caller's will not do, and the caller's that it replaces."""
        # Looking through every Python on PATH takes a while, and only set-up makes one.
        if not (own_git_folder(self._worktree) / repo_config.RECORD).exists():
            return None, set()
        unfit: dict[Path, list[Path]] = {}
        for prefix in python_prefixes(environment):
            if not (place := self._checkouts.place(prefix)):
                unfit[prefix] = self._foreign_code(prefix)
            elif is_python_environment(prefix):
                twin = self._worktree / place.name
                if not is_python_environment(twin):
                    unfit[prefix] = [place.name.parent, *self._foreign_code(prefix)]
        names = (name for names in unfit.values() for name in names)
        folders = dict.fromkeys(each for name in names for each in (name, *name.parents))
        marks = (
            m for each in folders for m in sorted((self._worktree / each).glob("*/pyvenv.cfg"))
        )
        own = next((each.parent for each in marks if not self._foreign_code(each.parent)), None)
        replaced = (prefix for prefix, names in unfit.items() if own and names)
        return own, {prefix for prefix in replaced if os.path.exists(prefix / "pyvenv.cfg")}  # noqa: PTH110

    def _foreign_code(self, folder: Path) -> list[Path]:
        return self._checkouts.installed_in(folder, besides=self._worktree)


async def lend_programs(home: Home, git: Git, *wanted: str) -> None:
    """Keep these, and what git itself runs, within reach even if only a checkout has them.

    `git` is in the worktree, with the caller's own PATH. They are lent one by one, and come last
    on PATH, because their neighbours may run the checkout's code.
    """
    entries = [Path(each) for each in git.environment.get("PATH", "").split(os.pathsep)]
    lent = own_git_folder(git.folder) / _LENT
    # The caller may be in a worktree itself, and one that goes before this one does.
    for script in (file for each in entries if each.name == _LENT for file in each.glob("[!.]*")):
        write_whole(lent / script.name, script.read_bytes(), 0o700)
    if not (folders := list(filter(Checkouts(git.folder, home.state).place, entries))):
        return
    listing = await git.attempt("config", "-z", "--get-regexp", _GIT_COMMANDS)
    names = {"git", *wanted, *re.findall(r"\n['\"]?([\w.+-]+)", os.fsdecode(listing.out))}
    names |= {each.name for folder in folders for each in folder.glob("git-*")}
    among = os.pathsep.join(map(str, folders))
    for name in names:
        if "/" not in name and (program := shutil.which(name, path=among)):
            for each in (program, *_interpreter(program, among)):
                # No symlink, since many launchers look for their files beside `$0`.
                script = f'#!/bin/sh\nexec {shlex.quote(each)} "$@"\n'
                write_whole(lent / Path(each).name, os.fsencode(script), 0o700)


def _interpreter(program: str, among: str) -> list[str]:
    with Path(program).open("rb") as file:
        named = re.match(rb"#! ?/usr/bin/env (?:-S )?([\w.+-]+)", file.read(100))
    found = named and shutil.which(named[1].decode(), path=among)
    return [found] if found else []
