"""Finds the step or lone worker that wrote a line, also where a squash hides that from git."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Landing, Run
from ..model.steps import Step
from ..system.git import history, lines, repository, trees
from ..system.git.command import Git, in_batches
from ..system.git.lines import Line
from ..workspaces import own_work

_COPIES_TRIED = 30
_LONGEST_SUMMARY = 2000
_HASH = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
_NAMED_STEP = re.compile(rf"^\s*{history.TRAILER}: *(.+?) *$", re.MULTILINE | re.IGNORECASE)


class Blame(NamedTuple):
    """With neither a step nor a run, Heeler knows of no agent that wrote the line."""

    step: str | None
    """An address. Its plan may have been removed since."""
    run: str | None
    commit: str | None
    """None if the line is not committed."""
    summary: str
    """The step's handoff or the worker's last result, or else the commit's subject."""
    via: str | None = None
    """The squash or copy of `commit` that git itself names."""
    among: tuple[str, ...] = ()
    """The steps of a squash, where git has pruned the commits that would tell them apart."""


class _Author(NamedTuple):
    step: Step | None
    run: Run | None
    tip: str
    had: tuple[str, ...]
    """What it started from or took in, which is not its own."""
    open: bool = False
    """It may have taken in more than its record says yet."""


async def blame(
    engine: Engine, git: Git, repo: str, path: str, line: int, at: str | None = None
) -> Blame:
    """Who wrote a line of the file as it is in the commit `at`, or else in the working tree.

    `git` is at the root of `repo` or of one of its worktrees, and `path` is given from there.
    Raises `BadInput` if there is no such commit, file or line.
    """
    commit = at and await repository.resolve(git, at)
    if at and not commit:
        raise BadInput("unknown_commit", f"`{at}` is not a commit of {repo}.")
    await _check_line(git, asked := Line(commit, path, line))
    tracked = commit or (
        await repository.resolve(git)
        and await git.entries("--literal-pathspecs", "ls-files", "-z", "--", path)
    )
    if not (tracked and (written := await lines.origin(git, asked)).commit):
        return _uncommitted(engine.store, git.folder)
    search = _Search(engine.store, git, repo, await _authors(engine.store, git, repo))
    return await search.trace(written)


async def _check_line(git: Git, line: Line) -> None:
    where = f" in {line.commit[:10]}" if line.commit else ""
    content = None
    if line.commit:
        done = await git.attempt("cat-file", "blob", f"{line.commit}:{line.path}")
        content = None if done.code else done.out
    elif (file := git.folder / line.path).is_file():
        content = await asyncio.to_thread(file.read_bytes)
    if content is None:
        raise BadInput("no_file", f"There is no file {line.path}{where}.")
    count = content.count(b"\n") + (content[-1:] not in (b"", b"\n"))
    if not 1 <= line.number <= count:
        has = f"{count} line{'s' * (count != 1)}"
        raise BadInput("no_line", f"{line.path}{where} has {has}, and no line {line.number}.")


def _uncommitted(store: Store, checkout: Path) -> Blame:
    for run in reversed(store.open_runs.values()):
        if run.worktree and Path(run.worktree).resolve() == checkout.resolve():
            step = store.step_of(run)
            return Blame(step and step.address, run.id, None, "Not committed yet.")
    return Blame(None, None, None, "Not committed yet.")


async def _authors(store: Store, git: Git, repo: str) -> list[_Author]:
    found = []
    for step in store.all_steps():
        if step.repo == repo and step.commit and step.workspace and step.workspace.branch:
            found.append(_Author(step, None, step.commit, _had(step, None)))
    for run in list(store.runs.values()):
        if run.repo == repo and run.workspace.branch and not run.successor:
            is_open = run.id in store.open_runs
            step = store.step_of(run)
            if tip := (is_open and await own_work.last_commit(git, run)) or run.tip:
                found.append(_Author(step, run, tip, _had(step, run), is_open))
    return found


def _had(step: Step | None, run: Run | None) -> tuple[str, ...]:
    had = [run.workspace.start, *run.took] if run else []
    if step:
        had += [step.base, *step.foundation, *step.took]
    return tuple(filter(None, had))


class _Search(NamedTuple):
    store: Store
    git: Git
    repo: str
    authors: list[_Author]

    async def trace(self, line: Line) -> Blame:
        assert line.commit
        commit = line.commit
        message = await self.git.text(*history.LOG, "-1", "--format=%B", commit, "--")
        subject = message.partition("\n")[0]
        if found := await self._maker(commit, subject):
            return found
        async for source in self._sources(line, message):
            if not (there := await lines.same_in(self.git, line, source)):
                continue
            earlier = await lines.origin(self.git, there)
            if earlier.commit and not await repository.contains(self.git, commit, earlier.commit):
                found = await self.trace(earlier)
                if found.step or found.run or found.among:
                    return found._replace(via=commit)
                named = _NAMED_STEP.findall(message)
                if named and not any(map(self.store.find_step, named)):
                    break  # Their plan was pruned, and only the trailers still know of them.
                # The squash took in somebody else's commit, whichever steps it names.
                return Blame(None, None, commit, subject)
        return self._by_name(commit, message)

    async def _maker(self, commit: str, subject: str) -> Blame | None:
        claims: list[tuple[int, Step | None, Run | None]] = [
            (len(step.commits or step.wrote), step, None)
            for step in self.store.all_steps()
            if commit in (step.commits or step.wrote) or _is_its_merge(step, self.repo, subject)
        ]
        later = await self._containing(commit)
        for author in self.authors:
            likely = author.tip in later and later.isdisjoint(author.had)
            if likely and commit in (made := await self._made_by(author)):
                claims.append((len(made), author.step, author.run))
        claims += [
            (len(landing.written), None, run)
            for run in self.store.runs.values()
            for landing in run.landings
            if commit in landing.written
        ]
        if not claims:
            return None
        # Whoever merged another's branch has those commits too, and more.
        _, step, run = min(claims, key=lambda claim: claim[0])
        return self._credit(step, run, commit, subject)

    async def _containing(self, commit: str) -> set[str]:
        """This commit and its descendants, as far as any author's work goes."""
        found, walk = {commit}, ("rev-list", "--ignore-missing", "--ancestry-path")
        for tips in in_batches([*{author.tip for author in self.authors}]):
            found.update(await self.git.words(*walk, *tips, f"^{commit}", "--"))
        return found

    async def _made_by(self, author: _Author) -> list[str]:
        had = await history.existing(self.git, author.had)
        if author.open and (run := author.run):
            step, base = author.step, run.workspace.base
            bases = self.store.bases(step) if step else [*filter(None, [base])]
            had += await own_work.taken_in(self.git, run.workspace, had, author.tip, bases)
        return await history.missing(self.git, [author.tip], had)

    def _landings(self, commit: str) -> Iterator[tuple[Landing, Run | None]]:
        for each in (*self.store.plans.values(), *self.store.runs.values()):
            for landing in each.landings:
                if landing.commit == commit:
                    yield landing, each if isinstance(each, Run) else None

    async def _sources(self, line: Line, message: str) -> AsyncIterator[str]:
        """The commits that this one may be a squash or a copy of, the surest first."""
        assert line.commit
        git, commit = self.git, line.commit
        # Heeler's trailers name them, and so do `git merge --squash` and `git cherry-pick -x`.
        for named in await history.existing(git, [*dict.fromkeys(_HASH.findall(message))]):
            yield named
        shape = ("--format=%H %ct %at %ae %s", "--ignore-missing", "--full-history")
        own = (await git.text(*history.LOG, *shape, "-1", commit, "--")).split(" ", 2)
        touching: list[list[str]] = []
        for tips in in_batches([*{author.tip for author in self.authors}]):
            walk = ("--literal-pathspecs", *history.LOG, "--no-follow", *shape, *tips, f"^{commit}")
            listing = await git.text(*walk, "--", line.path)
            touching += [each.split(" ", 2) for each in listing.split("\n") if each]
        touching = [each for each in touching if int(each[1]) <= int(own[1])]
        touching = sorted(touching, key=lambda each: -int(each[1]))[:_COPIES_TRIED]
        # A rebase keeps each commit's author, time and subject.
        for other, _, signature in touching:
            if signature == own[2] and not await repository.contains(git, other, commit):
                yield other
        # Anything else must have all of the work, since one line may be the same by chance.
        tree, tried = await trees.of(git, commit), await self._containing(commit)
        for other, *_ in touching:
            later = await self._containing(other)
            tips = [author.tip for author in reversed(self.authors) if author.tip in later]
            for tip in dict.fromkeys([*tips[:_COPIES_TRIED], other]):
                if tip not in tried and await repository.fork_point(git, commit, [tip]):
                    tried.add(tip)
                    if await trees.merge(git, commit, tip) == (tree, None):
                        yield tip

    def _by_name(self, commit: str, message: str) -> Blame:
        """What the trailers and the records say, where git has no more to tell."""
        subject = message.partition("\n")[0]
        named = tuple(dict.fromkeys(_NAMED_STEP.findall(message)))
        if len(named) == 1:
            found = self._credit(self.store.find_step(named[0]), None, commit, subject)
            return found._replace(step=named[0])
        for landing, run in self._landings(commit):
            # A landing that changed nothing records a commit that it did not make.
            if run and not set(landing.work).isdisjoint(_HASH.findall(message)):
                return self._credit(None, run, commit, subject)
        return Blame(None, None, commit, subject, among=named)

    def _credit(self, step: Step | None, run: Run | None, commit: str, subject: str) -> Blame:
        if step:
            said = step.handoff.summary if step.handoff else ""
            return Blame(step.address, step.run, commit, said.strip() or subject)
        if not run:
            return Blame(None, None, commit, subject)
        run = self.store.latest(run)
        result = self.store.results.get(run.id, run.results)
        said = result.head(_LONGEST_SUMMARY) if result else ""
        return Blame(None, run.id, commit, said.strip() or subject)


def _is_its_merge(step: Step, repo: str, subject: str) -> bool:
    """Such a merge has lines of its own where a conflict was settled in the step's worktree."""
    branch = step.workspace and step.workspace.branch
    return step.repo == repo and subject == f"{history.OWN_MERGE} {branch}"
