"""Finds a checkout's projects by their lock files, and the commands that install each one."""

import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..system.git import repository
from ..system.git.command import Git
from .checkouts import text_of

Language = Literal["git", "python", "node", "ruby", "php", "rust", "go"]

# Each command leaves the lock file as it is, because a step must end with a clean worktree.
# Of a folder's files for one language, the first here counts.
_INSTALLS: dict[str, tuple[Language, str]] = {
    ".gitmodules": ("git", "git submodule update --init --recursive"),
    "uv.lock": ("python", "uv sync --frozen"),
    "poetry.lock": ("python", "poetry install"),
    "pdm.lock": ("python", "pdm sync"),
    "Pipfile.lock": ("python", "pipenv sync --dev"),
    "requirements.txt": ("python", "pip install"),
    "requirements-dev.txt": ("python", "pip install"),
    "pyproject.toml": ("python", "pip install"),
    "setup.py": ("python", "pip install"),
    "pnpm-lock.yaml": ("node", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("node", "yarn install --frozen-lockfile"),
    "bun.lock": ("node", "bun install --frozen-lockfile"),
    "bun.lockb": ("node", "bun install --frozen-lockfile"),
    "package-lock.json": ("node", "npm ci"),
    "npm-shrinkwrap.json": ("node", "npm ci"),
    "package.json": ("node", "npm install --no-package-lock"),
    "Gemfile.lock": ("ruby", "bundle install"),
    "composer.lock": ("php", "composer install --no-interaction"),
    "Cargo.lock": ("rust", "cargo fetch --locked"),
    "go.sum": ("go", "go mod download"),
    "go.mod": ("go", "go mod download"),
}
# Further down, these are mostly members of a workspace, which the root's command installs.
_ONLY_AT_THE_ROOT = (".gitmodules", "package.json", "pyproject.toml", "setup.py", "go.mod")
_ASIDES = {
    *("node_modules", "vendor", "third_party", "third-party", "test", "tests", "__tests__"),
    *("fixtures", "__fixtures__", "testdata", "example", "examples", "samples", "templates"),
}
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "dev-requirements.txt")
_REQUIREMENTS += ("requirements_dev.txt", "requirements-test.txt", "test-requirements.txt")
_EXTRAS = ("dev", "test", "tests", "testing")


class Project(NamedTuple):
    file: Path
    """What showed that it is one, from the checkout's root."""
    language: Language
    command: str
    """For `setup`, so it starts at the root."""


async def find(git: Git) -> list[Project]:
    """`git` is at a checkout's root. Submodules come first, since the others may need them."""
    names = await repository.files(git, *(f":(glob)**/{name}" for name in _INSTALLS))
    files = [Path(name) for name in names if (git.folder / name).is_file()]
    order = list(_INSTALLS)
    chosen: dict[tuple[Path, Language], Path] = {}
    for file in sorted(files, key=lambda each: (each.parent, order.index(each.name))):
        if _counts(git.folder, file):
            key = file.parent, _INSTALLS[file.name][0]
            if key not in chosen or _is_declared(git.folder / file):
                chosen[key] = file
    return [
        Project(file, language, await _command(git, file)) for (_, language), file in chosen.items()
    ]


def _counts(root: Path, file: Path) -> bool:
    if file.name == "pyproject.toml" and not is_package(root / file.parent):
        return False
    aside = any(part in _ASIDES or part[0] == "." for part in file.parent.parts)
    return not (file.parent.parts and (aside or file.name in _ONLY_AT_THE_ROOT))


def _is_declared(lock: Path) -> bool:
    """A project that changed its package manager may still have the earlier one's lock file."""
    language, command = _INSTALLS[lock.name]
    declared = rf'"packageManager"\s*:\s*"{command.split()[0]}@'
    is_lock = language == "node" and lock.name != "package.json"
    return is_lock and bool(re.search(declared, text_of(lock.with_name("package.json"))))


async def _command(git: Git, file: Path) -> str:
    language, command = _INSTALLS[file.name]
    if command == "pip install":
        return await with_pip(git, file.parent)
    if language == "python" and file.name != "uv.lock":
        return await in_new_environment(git, file.parent, command)
    if file.name == "yarn.lock" and "\n__metadata:" in text_of(git.folder / file):
        command = "yarn install --immutable"
    return _in_folder(file.parent, command)


async def with_pip(git: Git, folder: Path) -> str:
    there = git.folder / folder
    wanted = [f"-r {name}" for name in _REQUIREMENTS if (there / name).is_file()]
    if is_package(there):
        offered = _pyproject(there).get("project", {}).get("optional-dependencies", ())
        extras = ",".join(name for name in _EXTRAS if name in offered)
        wanted.append(f"-e '.[{extras}]'" if extras else "-e .")
    return await in_new_environment(git, folder, f"pip install {' '.join(wanted)}")


async def in_new_environment(git: Git, folder: Path, command: str, options: str = "") -> str:
    """Activated first, or the command would install the worktree into the caller's environment."""
    steps = [f"python3 -m venv {options}.venv", ". .venv/bin/activate", command]
    # Asked of the name alone: the checkout's own may only be ignored by a file within it.
    rule = await git.attempt("check-ignore", "--verbose", "--no-index", "--", f"{folder}/.venv/")
    if rule.code or b".venv/.gitignore:" in rule.out:
        steps.insert(1, "echo '*' > .venv/.gitignore")
    return _in_folder(folder, " && ".join(steps))


def _in_folder(folder: Path, command: str) -> str:
    # With ./ so that neither CDPATH nor a leading dash leads elsewhere.
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder.parts else command


def is_package(folder: Path) -> bool:
    """A `pyproject.toml` may hold only the settings of tools."""
    return (folder / "setup.py").is_file() or bool(
        {"project", "build-system"} & _pyproject(folder).keys()
    )


def _pyproject(folder: Path) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text_of(folder / "pyproject.toml"))
    return {}
