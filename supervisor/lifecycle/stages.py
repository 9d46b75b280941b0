"""One run's work on one stage: whether it may hand in evidence, and what blocks it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from ...recovery.errors import Refused
from ..engine import Engine
from ..model.lifecycle import Lifecycle, Manifest
from ..model.steps import BlockKind, Step, StepStatus
from ..plans import reminders, transitions
from ..system.git.command import Git
from ..text import listed
from . import capture, digests, ledger


@dataclass(frozen=True)
class StageRun:
    engine: Engine = field(compare=False)
    plan: str
    stage: str
    run: str

    @property
    def holds(self) -> bool:
        step = self.engine.store.find_step(f"{self.plan}/{self.stage}")
        return bool(step and step.run == self.run and step.phase == "running")

    @property
    def step(self) -> Step:
        """Asked after each wait, since the revision may have been replaced meanwhile."""
        if not self.holds:
            raise Refused(
                "superseded",
                f"{self.run} no longer holds `{self.plan}/{self.stage}`, or is of an old revision.",
                "Stop work, and end your turn.",
            )
        return self.engine.store.step(f"{self.plan}/{self.stage}")

    @property
    def cycle(self) -> Lifecycle:
        return ledger.of(self.engine.store, self.step.plan)

    @property
    def git(self) -> Git:
        step = self.step
        assert step.workspace
        return self.engine.git_as_kept(step.workspace.path, step.environment)

    def revise(self, event: str, **changes: Any) -> Lifecycle:
        store = self.engine.store
        with store.transaction():
            reminders.beat(store, self.step)
            return ledger.revise(store, self.plan, event, **changes)

    def handed_in(self, file: Path | None, data: bytes) -> None:
        if file and file.is_relative_to(self.git.folder):
            paperwork = self.cycle.revision.paperwork | {str(file): digests.of_bytes(data)}
            self.revise("paperwork", paperwork=paperwork)

    def check_read(self) -> None:
        if self.cycle.revision.readers.get(self.stage) != self.run:
            raise Refused(
                "unread", "A stage reads its step first.", "Call `step_show`: heeler step show"
            )

    def check_activated(self) -> Manifest:
        self.check_read()
        if not (manifest := self.cycle.revision.manifests.get(self.stage)):
            raise Refused(
                "no_manifest",
                "A stage records its skill activation before any evidence.",
                "Call `lifecycle_activate`: heeler lifecycle activate --file F",
            )
        if manifest.blocked:
            raise Refused(
                "blocked_manifest",
                f"Its manifest, {manifest.file.digest}, blocks {listed([*manifest.blocked])}.",
                "Block the step as `capability`, or record decisions that supersede those.",
            )
        return manifest

    async def check_capture(self) -> None:
        """An edit after the capture blocks the step."""
        files = await capture.take(self.git, self.cycle)
        revision = self.cycle.revision
        if revision.testing and revision.capture:
            left = {*revision.leftovers, *(files.keys() - revision.capture.files.keys())}
            revision = self.revise("tested", testing=False, leftovers=tuple(sorted(left))).revision
        if changed := capture.drift(revision, files):
            self.refuse_and_block(
                "edited_after_capture",
                f"review-required: {listed(changed)} changed after the capture.",
                "The operator can undo that and unblock the step, or replace the plan.",
            )

    def block(self, reason: str) -> None:
        kind = BlockKind.NEEDS_INPUT
        transitions.move(
            self.engine.store, self.step, StepStatus.BLOCKED, block_kind=kind, reason=reason
        )

    def refuse_and_block(self, code: str, reason: str, advice: str) -> NoReturn:
        self.block(f"{reason} {advice}")
        raise Refused(code, reason, advice)
