"""Chooses the machine for a run: of the hosts that are meant and have its agent, the emptiest."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...recovery.errors import BadInput, HeelerError, Refused
from .. import text
from ..agents import catalog
from ..config import Config
from ..engine import Engine
from ..engine.store import Store
from ..model.hosts import ANY, LOCAL, Machine
from ..model.steps import StepStatus
from ..system.git.command import Git

_SECONDS_FOR_THE_REST = 2
# These keep part of a commit's content, or its key, where a push does not take it.
_FILTERS = r"^[^#]*filter=(lfs|git-crypt|crypt)"
NOT_PORTABLE = "This repository uses Git LFS or encrypted files, which a host could not check out."


class Need(NamedTuple):
    """A profile that must be able to run there, and any agent that replaces its own."""

    profile: str
    agent: str | None


class Full(Refused):
    pass


def words(settings: Config) -> list[str]:
    """All that `host` may be."""
    labels = (label for host in settings.hosts.values() for label in host.labels)
    return list(dict.fromkeys([LOCAL, ANY, *settings.hosts, *labels]))


def meant(settings: Config, wanted: str) -> list[str]:
    """A name goes before a label that is spelled the same."""
    if wanted not in words(settings):
        raise BadInput(
            "unknown_host",
            f"There is no host or label `{wanted}`.{text.nearest(wanted, words(settings))}",
            f"Use one of: {', '.join(words(settings))}. The configuration can add [hosts.NAME].",
        )
    if wanted in settings.hosts:
        return [wanted]
    return [name for name, its in settings.hosts.items() if wanted == ANY or wanted in its.labels]


def working(store: Store) -> Counter[str]:
    """The places that are taken on each host. A step has one from its checkout to its verdict."""
    steps = (step for graph in store.graphs.values() for step in graph.having(StepStatus.WORKING))
    lone = (run for run in store.open_runs.values() if run.state.live and not run.plan)
    places = (each.workspace for each in (*steps, *lone))
    return Counter(place.host for place in places if place and place.host)


def machine(engine: Engine, host: str | None, environment: Mapping[str, str]) -> Machine:
    """Where an agent is looked for. Raises `HostSilent` if that cannot be known now."""
    if not host:
        return environment
    engine.hosts.want(host)
    if not (engine.store.hears(host) and host in engine.settings.hosts):
        raise engine.hosts.silence(host)
    return engine.store.hosts[host]


def able(engine: Engine, names: Sequence[str], needs: Collection[Need]) -> list[str]:
    """Those that answer and have the agents. Raises why, if there is none."""
    settings, found, faults = engine.settings, dict[str, bool](), list[HeelerError]()
    for name in names:
        try:
            where = machine(engine, name, {})
            chosen = [catalog.choose(settings, where, *need, None).agent.name for need in needs]
            found[name] = bool({*chosen} & {*engine.store.hosts[name].own_agents})
        except HeelerError as fault:
            faults.append(fault)
    if not found:
        # A host that is silent may yet have them.
        raise max(faults, key=lambda fault: not isinstance(fault, BadInput))
    # An agent that some hosts have configured for themselves is meant to run on those.
    return [name for name, its_own in found.items() if its_own or not any(found.values())]


def choose(
    engine: Engine,
    wanted: str,
    needs: Collection[Need],
    taken: Counter[str],
    shunned: Collection[str] = (),
) -> str | None:
    """None is this machine, which takes work for `any` only when no host could."""
    if wanted == LOCAL:
        return None
    if not (names := [name for name in meant(engine.settings, wanted) if name not in shunned]):
        return None if wanted == ANY else choose(engine, ANY, needs, taken, shunned)
    try:
        return with_room(engine.settings, able(engine, names, needs), taken)
    except Full:
        raise
    except HeelerError:
        if wanted == ANY and all(_is_tried(engine.store, name) for name in names):
            return None
        raise


def with_room(settings: Config, names: Sequence[str], taken: Counter[str]) -> str:
    room = {name: settings.hosts[name].places - taken[name] for name in names}
    if room[best := max(room, key=room.__getitem__)] <= 0:
        raise Full(
            "limit",
            f"Every place on {text.listed([*names])} is taken.",
            f"Stop a run there, or raise `places` in [hosts.{best}].",
        )
    return best


def _is_tried(store: Store, name: str) -> bool:
    return name in store.hosts and store.hosts[name].tried


async def meet(
    engine: Engine,
    wanted: str,
    needs: Collection[Need],
    environment: Mapping[str, str],
    seconds: float,
) -> None:
    """Before a choice for a caller, who waits at most so long for the first host to answer."""
    store, names = engine.store, meant(engine.settings, wanted)

    def all_tried() -> bool:
        return all(_is_tried(store, name) for name in names)

    known = all_tried()
    for name in names:
        engine.hosts.want(name)
    await engine.hosts.reach(names, environment, 0)
    await store.within(seconds, lambda: all_tried() or any(map(store.hears, names)))
    if any(map(store.hears, names)):
        await store.within(_SECONDS_FOR_THE_REST, all_tried)
    if names and known:
        try:
            able(engine, names, needs)
        except HeelerError as fault:  # That may have been mended since it was last asked.
            patient = isinstance(fault, BadInput) or wanted != ANY
            asked = [*filter(store.hears, names)] or names
            await engine.hosts.reach(asked, environment, seconds if patient else 0)


async def is_portable(git: Git, commit: str) -> bool:
    files = ("--", ":(top,glob)**/.gitattributes")
    return not await git.succeeds("grep", "--quiet", "--extended-regexp", _FILTERS, commit, *files)


async def check_portable(git: Git, commit: str) -> None:
    if not await is_portable(git, commit):
        raise Refused("not_remote", NOT_PORTABLE, f"Work on it with the host `{LOCAL}`.")
