"""Runs checks on one commit's tree, in a worktree that is made only if a command has to run."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from ...recovery.errors import HeelerError
from .. import environments, text
from ..engine import Engine
from ..model.steps import Evidence, StepStatus
from ..model.workspaces import Workspace
from ..plans import checks
from ..runs.environment import tied
from ..system.git import history, trees
from ..system.git.command import Git, in_batches
from ..workspaces import confinement, trials
from . import passes
from .passes import Pass
from .suites import Suite
from .work import Work

SET_UP = "set-up"
"""Stands for the command in the evidence of a tree that could not be set up."""

Tell = Callable[[str], None]

_under_trial: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class Bench:
    """Where, and for whom, some work is tried out."""

    engine: Engine
    work: Work
    environment: Mapping[str, str]

    @property
    def git(self) -> Git:
        return self.engine.git(self.work.repo, self.environment)

    async def run(
        self, commit: str, suites: Sequence[Suite], tell: Tell = lambda _: None
    ) -> list[tuple[Evidence, ...]]:
        """Each suite's evidence, up to the first that fails and is not borrowed."""
        tree = await trees.of(self.git, commit)
        # Whoever comes second, such as a landing behind a background test, finds what has passed.
        lock = _under_trial.setdefault((self.work.repo, tree), asyncio.Lock())
        if lock.locked():
            tell("Waiting for a test of the same tree, which is under way.")
        async with lock, AsyncExitStack() as stack:
            known = await self._passed_in_steps(tree, suites)
            trial, found = _Trial(self, commit, tree, known, stack, tell), []
            for suite in suites:
                found.append(evidence := await trial.run(suite))
                if failed(evidence) and not suite.lender:
                    break
            return found

    async def recall(self, commit: str, suites: Sequence[Suite]) -> tuple[Evidence, ...]:
        """The evidence, if every command has passed on this tree. It runs none."""
        tree = await trees.of(self.git, commit)
        known = await self._passed_in_steps(tree, suites)
        trial = _Trial(self, commit, tree, known, AsyncExitStack(), lambda _: None)
        found = [trial.spared(suite, at) for suite in suites for at in range(len(suite.commands))]
        return tuple(each.evidence for each in found if each) if all(found) else ()

    async def _passed_in_steps(self, tree: str, suites: Sequence[Suite]) -> dict[str, Pass]:
        repo, wanted = self.work.repo, {command for suite in suites for command in suite.commands}
        proofs = [
            (step, proof)
            for step in self.work.steps
            if step.repo == repo and step.workspace and step.workspace.branch
            if step.status is StepStatus.VERIFIED and not step.had_extras
            for proof in step.evidence
            if proof.command in wanted and not proof.exit_code and proof.commit == step.commit
        ]
        same = set()
        for some in in_batches([*{proof.commit for _, proof in proofs if proof.commit}]):
            commits = await history.existing(self.git, some)
            found = await self.git.words("rev-parse", *(f"{each}^{{tree}}" for each in commits))
            same |= {commit for commit, its in zip(commits, found, strict=True) if its == tree}
        return {
            passes.key(repo, tree, proof.command, step.address): Pass(proof)
            for step, proof in proofs
            if proof.commit in same
        }


def failed(evidence: Sequence[Evidence]) -> bool:
    return bool(evidence and evidence[-1].exit_code)


def ending(failure: Evidence) -> str:
    if failure.command == SET_UP:
        return "its set-up failed."
    return text.ending(failure.command, failure.exit_code)


@dataclass
class _Trial:
    bench: Bench
    commit: str
    tree: str
    known: dict[str, Pass]
    stack: AsyncExitStack
    tell: Tell
    workspace: Workspace | None = None
    set_up_failure: Evidence | None = None
    ran: set[str] = field(default_factory=set)
    """The keys of the commands whose files are in that worktree."""

    async def run(self, suite: Suite) -> tuple[Evidence, ...]:
        """If a command changes tracked files, those after it must pass with and without that.

        `git diff --exit-code` is there to see a generator's changes, and a test that needs a
        formatter's would fail on the base.
        """
        found = await self._in_order(suite, undoing=False)
        if failed(found) or not any(each.changed for each in found[:-1]):
            return found
        self.tell("Checking again without what the checks have changed in tracked files.")
        await self.stack.aclose()  # What was built from those changes must go too.
        self.workspace, self.ran = None, set()
        return await self._in_order(suite, undoing=True)

    async def _in_order(self, suite: Suite, *, undoing: bool) -> tuple[Evidence, ...]:
        found: list[Evidence] = []
        must_reset, changed = True, False
        for at, command in enumerate(suite.commands):
            if not changed and (passed := self.spared(suite, at)):
                self.tell(f"✓ {_brief(command)} has passed on this tree already.")
                found.append(passed.evidence)
                continue
            workspace = await self._workspace()
            if self.set_up_failure:
                return (*found, self.set_up_failure)
            if must_reset:
                # Set-up, or another suite, may have changed a tracked file.
                await self._git(workspace).raw("reset", "--quiet", "--hard", self.commit)
            found.append(evidence := await self._execute(workspace, suite, at, counts=not changed))
            if evidence.exit_code:
                break
            must_reset = undoing and bool(evidence.changed)
            changed = not undoing and (changed or bool(evidence.changed))
        return tuple(found)

    def spared(self, suite: Suite, at: int) -> Pass | None:
        """A command's earlier pass, unless those after it need what it writes."""
        command, *later = suite.commands[at:]
        if not (passed := self._recall(suite, command)) or (later and passed.evidence.changed):
            return None
        missing = passed.left_files and self._key(suite, command) not in self.ran
        return None if missing and self._any_runs(suite, later) else passed

    def _any_runs(self, suite: Suite, last_ones: Sequence[str]) -> bool:
        found = [self._recall(suite, each) for each in last_ones]
        return not all(found) or any(each and each.evidence.changed for each in found[:-1])

    def _key(self, suite: Suite, command: str) -> str:
        work = self.bench.work
        run_for = suite.lender.address if suite.lender else work.title
        return passes.key(work.repo, self.tree, command, run_for)

    def _recall(self, suite: Suite, command: str) -> Pass | None:
        key = self._key(suite, command)
        return self.known.get(key) or passes.recall(self.bench.engine.home, key)

    def _git(self, workspace: Workspace) -> Git:
        return self.bench.git.at(workspace.path)

    def _environment(self, workspace: Workspace, suite: Suite | None) -> dict[str, str]:
        bench, lender = self.bench, suite and suite.lender
        environment = tied(bench.engine, environments.untied(bench.environment), workspace, lender)
        if lender and lender.run and not lender.holder:
            environment["HEELER_RUN"] = lender.run
        return {"HEELER_PLAN": bench.work.plan} | environment if bench.work.plan else environment

    async def _workspace(self) -> Workspace:
        if not self.workspace:
            engine, work = self.bench.engine, self.bench.work
            self.tell("Setting up a worktree for the checks.")
            checkout = next(iter(work.checkouts), None)
            if sandboxed := work.sandbox or engine.settings.sandbox.always:
                await confinement.check_available(engine, self.bench.environment)
            making = trials.worktree(
                engine,
                work.repo,
                checkout,
                self.commit,
                self.bench.environment,
                sandboxed=sandboxed,
            )
            self.workspace = await self.stack.enter_async_context(making)
            try:
                environment = self._environment(self.workspace, None)
                await trials.set_up(engine, work.repo, self.workspace, environment)
            except HeelerError as error:
                if error.code != "set_up":
                    raise
                self.set_up_failure = Evidence(
                    command=SET_UP, exit_code=1, output=error.in_full, commit=self.commit, seconds=0
                )
        return self.workspace

    async def _execute(
        self, workspace: Workspace, suite: Suite, at: int, *, counts: bool
    ) -> Evidence:
        """It `counts` if the tracked files are the commit's, and only then is its pass kept."""
        command, last = suite.commands[at], at == len(suite.commands) - 1
        engine, folder = self.bench.engine, Path(workspace.path)
        self.tell(f"◐ {_brief(command)}" + (f" (of {suite.lender.name})" if suite.lender else ""))
        before = None if last else await asyncio.to_thread(_fingerprint, folder)
        environment = self._environment(workspace, suite)
        confined = confinement.of_folder(engine, folder)
        evidence = await checks.execute(
            engine, command, folder, environment, trials.tag(workspace), self.commit, confined
        )
        if evidence.exit_code:
            self.tell(f"✗ {_brief(command)} exited {evidence.exit_code}.")
            return evidence
        self.tell(f"✓ {_brief(command)} passed in {evidence.seconds:.1f} s.")
        if counts:
            evidence = await checks.with_changes(self._git(workspace), evidence)
            left_files = last or before != await asyncio.to_thread(_fingerprint, folder)
            key = self._key(suite, command)
            self.known[key] = Pass(evidence, left_files)
            self.ran.add(key)
            await asyncio.to_thread(passes.keep, engine.home, key, self.known[key])
        return evidence


def _brief(command: str) -> str:
    line = " ".join(command.split())
    return f"`{line if len(line) <= 80 else f'{line[:79]}…'}`"


def _fingerprint(folder: Path) -> int:
    """Changes when anything below the folder does."""
    total = 0
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with suppress(OSError):
                found = path.lstat()
                total += hash((path, found.st_mtime_ns, found.st_size, found.st_mode))
    return total
