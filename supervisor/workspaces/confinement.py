"""The one way of starting a process in a workspace: as it is, or in a sandbox."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery import trash
from ...recovery.errors import Refused
from ...recovery.files import make_folder
from ..config import Grants
from ..engine import Engine
from ..environments import TAG_VARIABLE, Environment
from ..model.workspaces import Workspace
from ..sandbox import availability, denials, policy
from ..sandbox.keeper_input import Login, Mount
from ..sandbox.trees import Tree
from ..system import commands, unattended
from ..system.git import repository
from ..system.git.command import Git
from . import repo_config


class Confinement(NamedTuple):
    """What one command's sandbox is for."""

    repo: str
    workspace: Workspace
    writes: bool = True
    more: Grants = Grants()
    """What this command needs beyond `[sandbox]`."""
    is_agent: bool = False
    """It holds a conversation, and so gets a login that its profile sets."""
    signals: bool = False
    """It is a run's own process."""
    variables: Mapping[str, str] = {}
    logins: tuple[Login, ...] = ()
    mounts: Sequence[Mount] = ()


class Prepared(NamedTuple):
    command: list[str]
    environment: Environment


async def check_available(engine: Engine, environment: Mapping[str, str]) -> str:
    """Raises `Refused`, with the remedy, if no sandbox can start."""
    return await availability.checked(engine.sandboxes.without_theirs(environment))


def mark(engine: Engine, repo: str, workspace: Workspace) -> None:
    """For a folder that Heeler is about to make, or to put a sandbox's commits in."""
    if workspace.made_by_heeler and (workspace.sandboxed or workspace.wary) and not workspace.host:
        root = os.path.realpath(workspace.path)
        had = engine.sandboxes.around(root)
        new = Tree(root=root, repo=repo, heelers=True, in_git=bool(workspace.branch))
        confined = workspace.sandboxed or bool(had and had.confined)
        tree = replace(had or new, repo=repo, checkout=workspace.checkout, confined=confined)
        engine.sandboxes.mark(tree)


def of_folder(engine: Engine, folder: Path) -> Confinement | None:
    """For a worktree's set-up and tear-down. Once one has been sandboxed, they always are."""
    if not ((tree := engine.sandboxes.around(folder)) and tree.confined):
        return None
    return Confinement(
        tree.repo, Workspace(kind="worktree", path=tree.root, checkout=tree.checkout)
    )


async def prepare(
    engine: Engine,
    wanted: Confinement,
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    reused: Path | None = None,
) -> Prepared:
    """What to start, outside, so that `command` runs inside with its share of `environment`.

    Orders that are `reused` stay in that file, and so have only the basic variables.
    """
    trees, folder = engine.sandboxes, Path(os.path.realpath(wanted.workspace.path))
    program = await check_available(engine, environment)
    if not folder.is_dir():
        raise FileNotFoundError(2, "No such file or directory", str(folder))
    writes = wanted.writes or wanted.workspace.kind == "scratch"
    if writes and policy.user_folder(environment).resolve().is_relative_to(folder):
        raise Refused(
            "no_sandbox",
            f"A sandbox that may write in {folder} would protect none of your files.",
            "Give the work a folder of its own.",
        )
    grants = _grants(engine, wanted, environment)
    for path in (path for path in grants.write if not os.path.lexists(path)):
        make_folder(Path(path))
    await trees.settle(folder)
    mounts = await _for_a_writer(engine, wanted, folder, environment) if writes else []
    whole = policy.Policy(
        folder,
        writes=writes,
        grants=replace(grants, env=(), domains=()) if reused else grants,
        mounts=[*mounts, *wanted.mounts],
        needed=command if wanted.signals else (),
        repo=wanted.repo,
        run=environment.get("HEELER_RUN", ""),
        signals=wanted.signals,
        variables=wanted.variables,
        logins=wanted.logins,
    )
    keeper = policy.keeper(engine.home, program, whole, environment, reused=reused)
    kept = environment.keys() & {TAG_VARIABLE, "TERMINFO", "TERMINFO_DIRS"}
    return Prepared([*keeper, *command], trees.for_keeper() | {k: environment[k] for k in kept})


async def run_script(
    engine: Engine,
    script: str,
    folder: Path,
    environment: Mapping[str, str],
    confinement: Confinement | None,
    *,
    timeout: float,
    tail: int,
) -> commands.Completed:
    """With nobody watching. What a sandbox has denied it is explained after its output."""
    start = Prepared(["/bin/sh", "-c", script], dict(environment))
    name = commands.name_of(start.command)
    if confinement:
        environment = {**environment, **unattended.variables(environment)}
        start = await prepare(engine, confinement, start.command, environment)
    done = await commands.run(
        start.command,
        cwd=folder,
        environment=start.environment,
        timeout=timeout,
        tail=tail,
        name=name,
    )
    if not confinement:
        return done
    await engine.sandboxes.settle(folder)
    said = done.code and explain(
        engine, confinement, done.out.decode(errors="replace"), environment
    )
    return done._replace(out=done.out.rstrip() + os.fsencode(said)) if said else done


def explain(
    engine: Engine, wanted: Confinement, output: str, environment: Mapping[str, str]
) -> str:
    """Lines to put after what a failed command printed."""
    named = (*engine.settings.sandbox.env, *_profiles_names(engine, wanted, environment))
    return denials.explain(output, Path(wanted.workspace.path), Grants(env=named), environment)


def _grants(engine: Engine, wanted: Confinement, environment: Mapping[str, str]) -> Grants:
    checkouts = filter(None, [wanted.workspace.checkout])
    asked = repo_config.grants(engine.home, wanted.repo, *checkouts)
    every, user = (engine.settings.sandbox, asked, wanted.more), policy.user_folder(environment)

    def in_full(paths: Sequence[str]) -> list[Path]:
        return [user / path[2:] if path[:1] == "~" else Path(path) for path in paths]

    write = in_full([path for each in every for path in each.write])

    def safe(paths: list[Path]) -> tuple[str, ...]:
        """Less those that are links which a sandbox may have made."""
        links = (path for path in paths if str(path) != os.path.realpath(path))
        theirs = {
            path
            for path in links
            if engine.sandboxes.spelled_in(path)
            or any(
                each in path.parents and not path.resolve().is_relative_to(each.resolve())
                for each in write
            )
        }
        return tuple(str(path) for path in paths if path not in theirs)

    return Grants(
        write=safe(write),
        read=safe(in_full([path for each in every for path in each.read])),
        domains=tuple(domain for each in every for domain in each.domains),
        env=(
            *(name for each in every for name in each.env),
            *_profiles_names(engine, wanted, environment),
        ),
    )


def _profiles_names(
    engine: Engine, wanted: Confinement, environment: Mapping[str, str]
) -> list[str]:
    """Of the variables whose values come from a profile, and so not from the caller."""
    given = (each for profile in engine.settings.profiles.values() for each in profile.env.items())
    names = (name for name, value in given if environment.get(name) == value)
    return [n for n in names if wanted.is_agent or not policy.matches(n, policy.LOGIN_VARIABLES)]


async def _for_a_writer(
    engine: Engine, wanted: Confinement, folder: Path, environment: Mapping[str, str]
) -> list[Mount]:
    """Mark its folder, and give it a private git folder. All that is git's own is read-only."""
    trees, workspace = engine.sandboxes, wanted.workspace
    mark(engine, wanted.repo, replace(workspace, sandboxed=True))
    git, tree = engine.git(folder, environment), trees.around(folder)
    branch, kept = workspace.branch, list[Path]()
    if not (tree and tree.heelers):
        tree = await _users_tree(engine, wanted, git, tree)
        kept = [Path(each, ".git") for each in tree.nested] + await _steering(git, Path(tree.root))
        kept = [each for each in kept if each == each.resolve()]
    root = Path(tree.root)
    if not (tree.in_git and (own := repository.git_folder_at(root))):
        trees.mark(tree)
        return policy.mounts_of("read", kept)
    if (root / ".git").is_symlink():
        raise Refused(
            "no_sandbox",
            f"{root}/.git is a symlink, which a sandbox could replace.",
            "Let the work have a worktree of its own.",
        )
    if not (branch or (tree.heelers and tree.own)):
        branch = await repository.current_branch(git)
    path = trees.without_theirs(environment).get("PATH", os.defpath)
    private = await trees.enter(replace(tree, own=str(own), path=path, confined=True), branch)
    return [*policy.mounts_of("read", [root / ".git", *kept]), *private]


async def _users_tree(engine: Engine, wanted: Confinement, git: Git, had: Tree | None) -> Tree:
    place = await repository.locate(git)
    root = Path(place.checkout if place else git.folder)
    if had and (had.root == str(root) or (not place and not had.in_git)):
        return had
    nested = await asyncio.to_thread(_working_trees_in, root, engine.home.state)
    return Tree(
        root=str(root),
        repo=wanted.repo,
        heelers=False,
        in_git=bool(place),
        nested=tuple(each for each in nested if not had or each in had.nested),
    )


def _working_trees_in(root: Path, state: Path) -> list[str]:
    found = []
    for parent, folders, files in os.walk(root):
        if parent != str(root) and ".git" in (*folders, *files):
            found += [] if Path(parent, ".git").is_symlink() else [parent]
        others = (each for each in folders if each != ".git" and not trash.is_cache(each))
        folders[:] = [each for each in others if Path(parent, each) != state]
    return found


async def _steering(git: Git, root: Path) -> list[Path]:
    """The files in a folder of the user's that tell git, the agents and Heeler what to run."""
    listing = await git.attempt("config", "-z", "--list", "--show-origin")
    words = os.fsdecode(listing.out).split("\0")
    found = {repo_config.NAME, ".claude", ".codex", ".pi", ".gemini", ".mcp.json"}
    found |= {".opencode", "opencode.json", "opencode.jsonc"}
    for origin, setting in zip(words[::2], words[1::2], strict=False):
        key, _, value = setting.partition("\n")
        found.add(origin.removeprefix("file:"))
        if key == "core.hookspath":
            found.add(value.removesuffix("/_"))  # husky's hooks there run those above.
    paths = (Path(os.path.normpath(root / each)) for each in found)
    return [each for each in paths if root in each.parents and ".git" not in each.parts]
