"""Decides which checks the work must pass as a whole."""

from typing import NamedTuple

from ...recovery.home import Home
from ..model.steps import Step
from ..workspaces import repo_config
from .work import Work


class Suite(NamedTuple):
    """Commands that run in order, up to the first that fails."""

    commands: tuple[str, ...]
    lender: Step | None = None
    """The step whose `verify` it is, if it is borrowed."""


def of(home: Home, work: Work) -> list[Suite]:
    """Raises if the repository's file has checks that nobody has trusted."""
    if (found := repo_config.read(work.repo, *work.checkouts)) and found.land.verify:
        found = repo_config.accepted(home, work.repo, *work.checkouts)
    own = [commands for commands in (work.verify, found and found.land.verify) if commands]
    return [Suite(commands) for commands in own] or borrowed(work)


def borrowed(work: Work) -> list[Suite]:
    """Only from the last steps to have any, since an early one may assert that a test fails."""
    lenders = {
        step.address: step
        for step in work.steps
        if step.address in work.builds_on and step.repo == work.repo and not step.mend
        if step.spec.verify and step.commit and step.workspace and step.workspace.branch
    }
    built_on: set[str] = set()
    for address, earlier in reversed([*work.builds_on.items()]):
        if address in lenders or address in built_on:
            built_on.update(earlier)
    return [Suite(s.spec.verify, s) for address, s in lenders.items() if address not in built_on]
