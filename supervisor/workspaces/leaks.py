"""Warns where a worktree's commands could still run the checkout's code, and says what mends it."""

import asyncio
import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from ...recovery import trash
from ...recovery.errors import HeelerError
from .. import environments
from ..system.git import status
from ..system.git.command import Git
from ..text import file_name
from . import projects, repo_config
from .checkouts import Checkouts, is_python_environment, linked_programs, python_prefixes, text_of

_MAKES = {
    "python": r"(-m\s*|uv\s+)venv\b|(?<![\w./-])virtualenv\s|\buv\s+(sync|run)\b|pyvenv\.cfg"
    r"|(conda|mamba)\s+(env\s+)?create\b|\bpixi\s+install\b",
    "node": r"\b(npm|pnpm|bun)\b.*\s(ci|i|install)\b|\byarn\b",
}
_TASK_FILES = {
    "make": ("GNUmakefile", "Makefile", "makefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "mise": ("mise.toml", ".mise.toml"),
    "run": ("package.json",),
}
_SITE = "$(python -c 'import site; print(site.getsitepackages()[0])')"


class _Leak(NamedTuple):
    why: str
    folder: Path
    """A Python prefix, or a `node_modules`."""
    project: Path
    """From the root, where it belongs if `code` does not say."""
    code: list[Path]
    copies: Sequence[str] = ()
    """The entries of `copy` that must go."""
    links: Sequence[str] = ()
    """And those of `setup`."""


async def warnings(git: Git, repo: str, checkout: str) -> tuple[str, ...]:
    """For a worktree that would be made from `checkout`, with git's environment as its caller's."""
    linked = await asyncio.to_thread(_linked_programs, git.at(checkout))
    return (*await _environments(git, repo, checkout), *linked)


def _linked_programs(git: Git) -> list[str]:
    """As `npm link` leaves them. No set-up can put the worktree's twin before such a link."""
    checkouts = Checkouts(git.folder, Path(git.environment.get(environments.MARK, "/")))
    return [
        file_name(
            f"`{link.name}` in a worktree would run the checkout's code, since {link} leads there. "
            f"Have your commands call it as ./{place.name} instead."
        )
        for link, program in linked_programs(git.environment).items()
        if not checkouts.place(link.parent)
        if (place := checkouts.place(program)) and not trash.is_cache(str(place.name))
    ]


async def _environments(git: Git, repo: str, checkout: str) -> tuple[str, ...]:
    git, state = git.at(checkout), Path(git.environment.get(environments.MARK, "/"))
    try:
        found = repo_config.read(repo, checkout)
    except (HeelerError, OSError):
        return ()  # Nothing starts until that file is mended, and the refusal says how.
    wanted = found.worktree if found else repo_config.Worktree()
    checkouts = Checkouts(git.folder, state)
    copied = wanted.copy and Path(repo, ".git").exists()
    ignored = await status.ignored(git.at(repo)) if copied else []
    brought = _brought(checkouts, Path(repo), wanted, ignored)
    links = {command for leak in brought for command in leak.links}
    setup = [command for command in wanted.setup if command not in links]
    script = _with_what_it_runs(git.folder, setup)

    def is_made(leak: _Leak) -> bool:
        return bool(re.search(_MAKES[_language(leak)], script))

    in_reach = await asyncio.to_thread(_in_reach, checkouts, git, state)
    unmade = [leak for leak in in_reach if not is_made(leak)]
    if not (leaks := [*brought, *unmade]):
        return ()
    known = await projects.find(git)
    for leak in leaks:
        setup += [] if is_made(leak) else await _installs(git, leak, known)
    copies = {pattern for leak in leaks for pattern in leak.copies}
    lines = {"copy": [each for each in wanted.copy if each not in copies]} if copies else {}
    lines["setup"] = list(dict.fromkeys(setup))
    mend = " and ".join(f"`{repo_config.line(*each)}`" for each in lines.items())
    reasons = " ".join({leak.folder: leak.why for leak in reversed(leaks)}.values())
    # One in a linked worktree reaches other worktrees only once it is committed.
    main = repo if Path(repo, ".git").exists() else checkout
    where = found.file if found else Path(main, repo_config.NAME)
    commit = "" if where.parent == Path(repo) else "commit it, "
    advice = f"Put {mend} under [worktree] in {where}, {commit}and run `heeler trust`."
    return (file_name(f"{reasons} {advice}"),)


def _language(leak: _Leak) -> projects.Language:
    return "node" if leak.folder.name == "node_modules" else "python"


def _in_reach(checkouts: Checkouts, git: Git, state: Path) -> list[_Leak]:
    """What the caller's variables lead to, and what lies above the worktrees."""
    leaks = []
    for prefix in python_prefixes(git.environment):
        code, place = checkouts.installed_in(prefix), checkouts.place(prefix)
        active = str(prefix) == git.environment.get("VIRTUAL_ENV") and prefix.is_dir()
        if place and (active or is_python_environment(prefix)):
            why = f"Set-up makes no virtual environment, and {prefix} belongs to the checkout."
            leaks.append(_Leak(why, prefix, place.name.parent, code))
        elif code:
            why = f"Python in a worktree would run the checkout's code, as installed in {prefix}."
            leaks.append(_Leak(why, prefix, Path(), code))
    # Node looks for packages in every folder above a file.
    above = (each / "node_modules" for each in state.parents)
    named = map(Path, git.environment.get("NODE_PATH", "").split(os.pathsep))
    outside = (each for each in named if each.is_absolute() and not checkouts.place(each))
    for modules in (each for each in (*above, *outside) if each.name == "node_modules"):
        if code := checkouts.installed_in(modules):
            why = f"Node in a worktree would run the checkout's code, as linked in {modules}."
            leaks.append(_Leak(why, modules, Path(), code))
    return leaks


def _brought(
    checkouts: Checkouts, repo: Path, wanted: repo_config.Worktree, ignored: Sequence[str]
) -> list[_Leak]:
    """What `copy` or `setup` takes over from the checkout, with the checkout's paths in it."""
    leaks = []
    taking = rf"\b(ln|cp|rsync)\s[^;&|]*?(?:\$\{{?HEELER_REPO\}}?|{re.escape(str(repo))})\"?/"
    for command in wanted.setup:
        for program, name in re.findall(rf"{taking}([^\s\"';&|]+)", command):
            # A copy of `node_modules` keeps its links, which are relative.
            linked = program == "ln" or Path(name).name != "node_modules"
            if linked and (code := checkouts.installed_in(folder := repo / name)):
                why = f"Set-up takes {name} from the checkout, and it leads back to the code there."
                leaks.append(_Leak(why, folder, Path(name).parent, code, links=[command]))
    # `copy` itself makes symlinks lead to their twins, but a script or a `.pth` names its path.
    folders = (repo / name.removesuffix("/pyvenv.cfg") for name in ignored)
    for folder in filter(is_python_environment, folders):
        name = folder.relative_to(repo)
        if patterns := [pattern for pattern in wanted.copy if _covers(pattern, name)]:
            why = f"`copy` brings {name}, which keeps the checkout's paths."
            leaks.append(_Leak(why, folder, name.parent, checkouts.installed_in(folder), patterns))
    return leaks


def _covers(pattern: str, name: Path) -> bool:
    pattern = re.sub(r"(/\*+)+$", "", str(Path(pattern)))
    folders = [str(each) for each in (name, *name.parents[:-1])]
    if pattern.startswith("**/"):
        return any(fnmatch(f"/{each}", pattern[1:]) for each in folders)
    return any(each.count("/") == pattern.count("/") and fnmatch(each, pattern) for each in folders)


def _with_what_it_runs(root: Path, setup: Sequence[str]) -> str:
    """Its commands, and the text of the repository's scripts and task files that they name."""
    words = {word for command in setup for word in re.findall(r"[\w./-]+", command)}
    names = words | {name for word in words for name in _TASK_FILES.get(word, ())}
    files = (root / name for name in names if name[0] != "/" and not name.endswith(".lock"))
    return "\n".join([*setup, *map(text_of, files)])


async def _installs(git: Git, leak: _Leak, known: Sequence[projects.Project]) -> list[str]:
    """The commands that give a worktree its own, with the worktree's code in it."""
    language = _language(leak)
    commands = {each.file.parent: each.command for each in known if each.language == language}
    found, bare = [], []
    for code in leak.code or [leak.project]:
        folders = (code, *code.parents)
        packages = [each for each in folders if projects.is_package(git.folder / each)]
        listed = next((commands[each] for each in folders if each in commands), None)
        if language == "node":
            found.append(listed or "npm install --no-package-lock")
        elif packages and (not listed or ("pip install" in listed and packages[0] not in commands)):
            found.append(await projects.with_pip(git, packages[0]))
        else:
            found += [listed] if listed else []
            bare += [code] if not packages and (leak.code or not listed) else []
    if bare:
        # Nothing declares a package there, so the folders were put on Python's path by hand.
        folders = " ".join(f'"$PWD"/{shlex.quote(str(each))}' for each in bare)
        link = f"printf '%s\\n' {folders} > \"{_SITE}/worktree.pth\""
        found.append(await projects.in_new_environment(git, Path(), link, "--without-pip "))
    return found
