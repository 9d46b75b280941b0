"""What every part of the supervisor works with: the store, the settings, tmux and git."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ...recovery.home import Home
from .. import config, environments
from ..model.alerts import Alert
from ..model.plans import Plan, PlanKind
from ..model.steps import Step
from ..sandbox.trees import Trees
from ..system.git.command import Git
from ..system.interruptions import Scope
from ..system.tmux import Tmux
from .awaited_results import Waits
from .hosts import Hosts
from .reconciler import Reconciler
from .rules import Change, Rules
from .store import Store

_T = TypeVar("_T")


class AlertKeeper(Protocol):
    """What handlers need of `daemon/alerts.py`."""

    def current(self) -> list[Alert]: ...
    def dismiss(self, ids: Collection[str]) -> None: ...
    def note_printed(self, runs: Collection[str]) -> None: ...
    def save(self) -> None: ...


@dataclass
class Engine:
    home: Home
    store: Store
    tmux: Tmux
    settings: config.Config = field(default_factory=config.Config)
    """The last configuration that could be read, so that a slip in the file stops no plan."""
    shutting_down: bool = False
    has_shut_down: bool = False
    """All is stopped, and the supervisor stays only until that is saved."""
    warnings: tuple[str, ...] = ()
    """About the database and its disk."""
    awaits_room: bool = False
    """The gater is holding a step back until there is room for its worktree."""
    finished: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the supervisor should exit."""
    git_is_ours: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the git commands that a killed supervisor left running have ended."""
    reconcilers: list[Reconciler] = field(default_factory=list)
    """Those whose work a shutdown waits for."""
    rules: dict[PlanKind | None, Rules] = field(default_factory=lambda: {None: Rules()})
    repositories: dict[str, str] = field(default_factory=dict)
    """Those that records name, each with the id by which it is known again if it moves."""
    trials: set[Path] = field(default_factory=set)
    """The folders in which work is being tested."""
    rehearse: Callable[[str], Awaitable[None]] = field(init=False)
    """Brings the clashes of a step up to date, for an agent that is about to be told them."""
    alerts: AlertKeeper = field(init=False)
    answering: set[str] = field(default_factory=set)
    """The runs to which an answer is on its way."""
    clean_ups: dict[str, Scope] = field(default_factory=dict)
    """The commands of each run that is being cleaned up."""
    hurried: set[str] = field(default_factory=set)
    """The runs that were stopped again during that."""
    hosts: Hosts = field(init=False)
    waits: Waits = field(init=False)
    sandboxes: Trees = field(init=False)
    _tracked: set[asyncio.Task[Any]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.sandboxes = trees = Trees(self.home)
        self.hosts = Hosts(self.home, self.store, lambda: self.settings, trees.without_theirs)
        self.waits = Waits(self.store.touch)
        self.store.ledger.settings = lambda: self.settings

    def track(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        """Begin work that is no reconciler's, but that a shutdown must wait for."""
        self._tracked.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tracked.discard)
        return task

    async def rest(self) -> None:
        """Wait until nothing is in hand."""
        while tasks := [*self._tracked, *(t for each in self.reconcilers for t in each.tasks)]:
            await asyncio.wait(tasks)

    def rules_of(self, step: Step) -> Rules:
        """A mend is no part of what its plan was compiled from."""
        return self.rules[None if step.mend else self.store.plans[step.plan].kind]

    def check_rules(self, about: Plan | Step, change: Change) -> None:
        """Raises `Refused` if the plan was compiled from something that forbids this change."""
        if isinstance(about, Plan):
            self.rules[about.kind].check(about, None, change)
        else:
            self.rules_of(about).check(self.store.plans[about.plan], about, change)

    def reload_settings(self) -> config.Config:
        try:
            self.settings = config.load(self.home.config_file)
        finally:
            runs = self.store.open_runs.values()
            if guests := [(run.profile, run.agent, run.guest) for run in runs if run.guest]:
                self.settings = self.settings.with_guests(guests)
        return self.settings

    def git(self, folder: Path | str, environment: Mapping[str, str] | None = None) -> Git:
        """git as the caller's own shell would run it, where there is a caller."""
        chosen = environments.untied(environment) if environment else environments.clean(self.home)
        marked = {**chosen, environments.MARK: str(self.home.state)}
        return Git(Path(folder), marked, known=self.repositories, guard=self.sandboxes)

    def git_as_kept(self, folder: Path | str, *keys: str) -> Git:
        """With the first of these callers' environments that is still kept.

        Its configuration and PATH decide what is ignored, and which filters can run.
        """
        kept = (environments.recall_if_kept(self.home, key) for key in keys)
        return self.git(folder, next(filter(None, kept), None))
