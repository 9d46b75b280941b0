"""The selection: where the operator is, which runs have tiles, and the way back from the alerts."""

from itertools import chain

from ...supervisor.api.views import AlertView, RunView, StepView, Update
from ...supervisor.model.plans import PlanState
from ...supervisor.model.steps import StepStatus
from . import tiling
from .alerts import Urgency, by_subject, key_of
from .outline import Entry, filtered, outline
from .overview import Key, Overview, Subject, run_key, step_key

_MOST_TOLD = 3


class Selection:
    def __init__(self, wanted: str | None = None, only: str | None = None) -> None:
        self.overview = Overview()
        self.only = only
        """The one plan that the rail lists, if it does not list everything."""
        self.selected: Key | None = None
        self.typing: str | None = None
        """The run that has the keyboard."""
        self.zoomed = False
        self.everywhere = False
        """It follows every repository."""
        self.folded: set[str] = set()
        self.filter = ""
        self.filtering = False
        """The filter has the keyboard."""
        self.matches = 0
        self.entries: list[Entry] = []
        self.positions: dict[Key, int] = {}
        self.runs: dict[Key, RunView] = {}
        self.tiles: list[Key] = []
        self.capacity = 1
        """How many tiles make a page."""
        self.alerts: dict[Key, Urgency] = {}
        self.newly_seen: list[tuple[str, int]] = []
        """Results that the supervisor does not yet know to have been read."""
        self.dismissed: list[str] = []
        """The same for alerts."""
        self.told: dict[Key | None, list[str]] = {}
        """What was announced about each subject. It stays, since selecting that dismisses it."""
        self._wanted: str | Key | None = wanted
        self._to_type_into: str | None = None
        self._read: set[tuple[str, int]] = set()
        self._seen: set[str] = set()
        self._following = True
        """Until the operator chooses something, the selection goes where the work is."""
        self._guest: Key | None = None
        """An ended run that has a tile only because it was selected."""
        self._origin: Key | None = None
        self._visited: set[Key] = set()

    @property
    def subject(self) -> Subject:
        return self.overview.subject(self.selected)

    @property
    def step_in_question(self) -> StepView | None:
        """The selected step, or the one whose reviewer or judge is selected."""
        _, step, run = self.subject
        return step or (run and self.overview.reviewed_by(run))

    @property
    def revivable(self) -> list[RunView]:
        return [run for run in self.runs.values() if run.action == "revive"]

    @property
    def shown_tiles(self) -> list[Key]:
        return [key for key in self.tiles if key in self.positions] if self.filter else self.tiles

    @property
    def in_front(self) -> Key | None:
        """The tile whose page is to be shown: the selection's, or a live one of a selected plan."""
        selected, tiles = self.selected, self.shown_tiles
        if selected and selected.kind == "plan":
            own = (key for key in tiles if key.plan == selected.name)
            return next((key for key in own if self.runs[key].state.live), None)
        return selected if selected in tiles else None

    @property
    def can_go_back(self) -> bool:
        return self._origin is not None

    @property
    def alerts_ahead(self) -> list[Key]:
        """Those that this round has not visited."""
        return [key for key in self.alerts if key != self.selected and key not in self._visited]

    @property
    def expecting(self) -> bool:
        """The selection is about to go to something that has just been made."""
        return self._wanted is not None and not self.typing

    def apply(self, update: Update) -> None:
        first, known, before = not self.overview.loaded, self.runs, set(self.overview.plans)
        self.overview.apply(update)
        self.runs = self.overview.current_runs()
        self._follow_revivals()
        if update.alerts is not None:
            self._take_alerts(update.alerts)
        if first:
            self._open()
        elif update.full:
            self._pass_over(before)
        # Between a retry and its run, a step keeps its tile.
        self.runs |= {
            key: known[key]
            for key in self.tiles
            if key not in self.runs
            and (step := self.overview.subject(key).step)
            and step.kind != "text"
        }
        self.tiles = [key for key in self.tiles if key in self.runs]
        for key, run in self.runs.items():
            if key not in self.tiles and (run.state.live or not (update.full or key in known)):
                self._seat(key, run)
        self._arrange()
        self.alerts = by_subject(self.overview, self._seen)
        if self.typing:
            self.mark_seen()
        self.want(self._wanted)
        if not self.overview.subject(self._origin).name:
            self._origin = None
        if self.selected not in self.positions and (
            run := self.overview.runs.get(self.typing or "")
        ):
            # The run of a plan that is removed goes on as a lone run.
            self._show(run_key(run))
        if self.selected not in self.positions or (self._following and not self._busy()):
            everything = self.only is None and not self.filter
            self._show(self._liveliest() if everything else next(iter(self.positions), None))
        self._make_room()

    def _take_alerts(self, alerts: list[AlertView]) -> None:
        self._seen &= {alert.id for alert in alerts}
        for alert in (each for each in alerts if each.announced):
            told = self.told.setdefault(key_of(alert), [])
            told[:] = [*dict.fromkeys([*told, alert.message])][-_MOST_TOLD:]

    def _follow_revivals(self) -> None:
        followed = self.overview.followed
        self.tiles = list(dict.fromkeys(map(followed, self.tiles)))
        self.selected = self.selected and followed(self.selected)
        self._origin = self._origin and followed(self._origin)

    def _authors(self, run: RunView) -> list[Key]:
        """Those whose work a reviewer or a judge reads."""
        step = self.overview.reviewed_by(run)
        return [Key("step", n, step.plan) for n in (step.name, *step.candidates)] if step else []

    def _seat(self, key: Key, run: RunView) -> None:
        beside = tiling.beside(self.tiles, key, self._authors(run))
        self.tiles = beside or tiling.seat(self.tiles, key, self.runs, self.capacity, self.selected)

    def _make_room(self) -> None:
        """A step that is being checked, or is between two tries, will want its tile again."""
        steps = (self.overview.subject(key).step for key in self.tiles)
        wanted = {step_key(step) for step in steps if step and not step.status.satisfied}
        wanted |= self.alerts.keys()
        self.tiles = tiling.make_room(self.tiles, self.runs, self.capacity, wanted, [self.selected])

    def want(self, wanted: str | Key | None) -> None:
        """Select something, or a run by its id, as soon as it is known."""
        self._wanted = wanted
        if isinstance(wanted, str):
            run = self.overview.latest(wanted)
            wanted = run and run_key(run)
        if wanted and self.overview.subject(wanted).name and not self.typing:
            self.select(wanted)
            if (run := self.subject.run) and run.id == self._to_type_into:
                self.typing, self._to_type_into = run.id, None

    def want_to_type(self, run: str | None) -> None:
        """As `want`, and give that run the keyboard."""
        self._to_type_into = run
        self.want(run)

    def narrow(self, plan: str) -> None:
        self.only, self.folded, self._following = plan, set(), False
        self._arrange()
        self._show(next(iter(self.positions), None))

    def select(self, key: Key) -> None:
        """The operator's own choice."""
        self._wanted, self._following = None, False
        self._origin, self._visited = None, set()
        self._show(key)
        self.mark_seen()

    def stay(self) -> None:
        """The operator is working with the selection, so it must not move by itself."""
        self._following = False
        self.mark_seen()

    def move(self, steps: int) -> None:
        keys = list(self.positions)
        if keys:
            at = keys.index(self.selected) if self.selected and self.selected in keys else 0
            self.select(keys[max(0, min(len(keys) - 1, at + steps))])

    def next_alert(self) -> None:
        """Visit each alert once, then return to where the round began."""
        origin, visited = self._origin or self.selected, self._visited | {self.selected}
        if ahead := self.alerts_ahead:
            self.select(ahead[0])
            self._origin, self._visited = origin, {key for key in visited if key}
        else:
            self.go_back()

    def go_back(self) -> None:
        if self._origin:
            self.select(self._origin)

    def filter_by(self, text: str) -> None:
        """The selection stays if it matches, or if nothing does. Else the first match gets it."""
        if text != self.filter:
            selected, self.selected = self.selected, None
            self.filter, self._following = text, False
            self._arrange()
            matches = [key for key in self.positions if key.kind != "plan"] or [*self.positions]
            self._show(matches[0] if text and matches and selected not in matches else selected)

    def fold(self, plan: str) -> None:
        self.folded ^= {plan}
        self._arrange()
        self.select(Key("plan", plan))

    def fold_all(self) -> None:
        """Or unfold them all, if none is open."""
        tops = {plan.view.name for plan in self.overview.top_plans()}
        self.folded = set() if tops <= self.folded else self.folded | tops
        self._arrange()
        if self.selected not in self.positions and (plan := self.subject.plan):
            self.select(Key("plan", self.overview.lineage(plan.view.name)[-1]))
        else:
            self._show(self.selected)

    def clear_ended(self) -> None:
        self.tiles = [key for key in self.tiles if self.runs[key].state.live]

    def _open(self) -> None:
        plans = sorted(self.overview.plans.values(), key=lambda plan: plan.view.created)
        self._pass_over({plan.view.name for plan in plans[-1:]})
        self.tiles = tiling.opening(self.runs, by_subject(self.overview, self._seen), self.capacity)
        for key in [key for key in self.tiles if self.runs[key].reviews]:
            others = [each for each in self.tiles if each != key]
            self.tiles = tiling.beside(others, key, self._authors(self.runs[key])) or self.tiles

    def _pass_over(self, known: set[str]) -> None:
        """Plans that ended before they were first listed need no room."""
        over = (PlanState.DONE, PlanState.ABANDONED)
        for name, plan in self.overview.plans.items():
            if name not in known and plan.view.state in over and self.only is None:
                self.folded.add(name)

    def _arrange(self) -> None:
        if self.filter:
            self.entries, self.matches = filtered(self.overview, self.filter, self.selected)
        else:
            self.entries = outline(self.overview, self.folded, self.only)
        self.positions = {entry.key: at for at, entry in enumerate(self.entries) if entry.key}

    def _show(self, key: Key | None) -> None:
        self.selected = key
        if self.filter:
            self._arrange()
        elif key and key not in self.positions:
            run = self.subject.run
            owner = run and (self.overview.latest(run.parent) or run)
            around = self.overview.lineage(key.plan or (owner and owner.plan) or key.name)
            self.folded -= set(around[key.kind == "plan" :])
            self._arrange()
        if key in self.runs and key and key not in self.tiles:
            guest = self._guest
            if guest in self.tiles and guest and not self.runs[guest].state.live:
                self.tiles[self.tiles.index(guest)] = key
            else:
                self.tiles = tiling.seat(self.tiles, key, self.runs, self.capacity, None)
            self._guest = key

    def mark_seen(self) -> None:
        """The selection's news, with that of its plan and that which is about nothing in it."""
        plan, _, run = self.subject
        if run and run.unread and (result := (run.id, run.turn)) not in self._read:
            self._read.add(result)
            self.newly_seen.append(result)
        in_sight = (None, self.selected, plan and Key("plan", plan.view.name))
        news = (each for each in self.overview.alerts if each.news and key_of(each) in in_sight)
        if fresh := {each.id for each in news} - self._seen:
            self._seen |= fresh
            self.dismissed += fresh
            self.alerts = by_subject(self.overview, self._seen)

    def _busy(self) -> bool:
        _, step, run = self.subject
        working = step.status is StepStatus.WORKING if step else bool(run and run.state.live)
        return working or self.selected in self.alerts

    def _liveliest(self) -> Key | None:
        live = (key for key in self.tiles if self.runs[key].state.live)
        pressing = (key for key, urgency in self.alerts.items() if urgency < Urgency.RESIDUE)
        current = [self.selected] if self.selected in self.positions else []
        latest = (key for key in reversed(self.tiles) if key in self.positions)
        return next(chain(live, pressing, current, latest, self.positions), None)
