"""Operations that write a repository's first `.heeler.toml`, and trust one."""

import os
from pathlib import Path

from msgspec.structs import asdict

from ....recovery.errors import BadInput, Refused
from ...api import operations, views
from ...workspaces import proposal, repo_config
from ..calls import Call


async def init(call: Call, asked: operations.Init) -> views.Proposal:
    origin = await call.origin()
    if not origin.in_repository:
        raise BadInput(
            "no_repository",
            f"{origin.checkout} is not a git repository.",
            "Run this inside the repository whose worktrees need setting up.",
        )
    wanted, notes = await proposal.propose(origin.git.at(origin.checkout), origin.repo)
    # That of the main working tree would overrule a new one here.
    files = [Path(folder, repo_config.NAME) for folder in (origin.repo, origin.checkout)]
    file = next(filter(os.path.lexists, files), files[-1])
    content, exists = proposal.as_file(wanted), os.path.lexists(file)
    if exists:
        advice = "Copy into it what you want of the proposal, and run `heeler trust`."
        if asked.yes:
            raise Refused("file_exists", f"{file} exists, and is never overwritten.", advice)
    elif asked.yes:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(content)
        advice = "Read it, commit it, and run `heeler trust`."
    else:
        advice = "`heeler init --yes` writes it, and `heeler trust` comes next."
    return views.Proposal(
        file=str(file),
        content=content,
        copy=wanted.copy,
        setup=wanted.setup,
        exists=exists,
        written=asked.yes,
        warnings=notes,
        next=advice,
    )


async def trust(call: Call, _: operations.Trust) -> views.Trusted:
    trees = call.engine.sandboxes
    if (tree := trees.around(call.cwd)) and not tree.heelers:
        live = (run for run in call.store.open_runs.values() if run.state.live and run.sandbox)
        busy = any(run.writes and trees.around(run.workspace.path) == tree for run in live)
        tree = None if busy or not await trees.forget(call.cwd) else tree
    origin = await call.origin()
    if not (found := repo_config.read(origin.repo, origin.checkout)):
        if tree and not tree.heelers:
            return views.Trusted(file=tree.root, copy=(), setup=(), teardown=())
        raise BadInput("no_file", f"There is no {repo_config.NAME} in {origin.checkout}.")
    repo_config.trust(call.engine.home, found)
    call.store.note("repository.trusted", file=str(found.file), digest=found.digest)
    sandbox = {key: entries for key, entries in asdict(found.sandbox).items() if entries}
    return views.Trusted(
        file=str(found.file), verify=found.land.verify, sandbox=sandbox, **asdict(found.worktree)
    )
