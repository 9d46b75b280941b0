"""Operations that read what a run has produced. Any of it can be large, so it goes in parts."""

import codecs
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec import UNSET, UnsetType

from ....recovery.errors import BadInput, HeelerError
from ... import text
from ...api import guests, operations, views
from ...model.runs import Run
from ...review import changes
from ...runs import archive, transitions
from ...system.git import diffs
from ...workspaces import remote
from .. import lookup
from ..calls import Call

_PART = 2**18
"""Characters."""


def _parts(pieces: Iterable[str]) -> Iterator[tuple[str, bool | UnsetType]]:
    """At least one, each with whether more follow."""
    gathered: list[str] = []
    size = 0
    for piece in pieces:
        if size >= _PART:
            yield "".join(gathered), True
            gathered, size = [], 0
        gathered.append(piece)
        size += len(piece)
    yield "".join(gathered), UNSET


async def result(call: Call, asked: operations.Result) -> views.ResultView:
    run = lookup.run(call, asked.run)
    if not run.results:
        then = run.next or (f"heeler wait {run.id}" if run.state.live else None)
        raise HeelerError("no_result", f"{run.id} is {run.state} and has no result.", then)
    turn = call.store.turn(run.id, run.results)
    head = call.store.results.get(run.id, turn.number).head(_PART + 1)
    if not call.by_agent:
        transitions.mark_seen(call.store, run, turn.number)
    return views.ResultView(
        run=run.id,
        turn=turn.number,
        outcome=turn.outcome,
        result=head[:_PART],
        cut=len(head) > _PART or UNSET,
        artifact=str(archive.artifact_path(call.engine.home, run)),
    )


async def result_text(call: Call, asked: operations.ResultText) -> AsyncIterator[views.TextPart]:
    stored = call.store.results.get(lookup.run(call, asked.run).id, asked.turn)
    for part, more in _parts(stored.pieces()):
        yield views.TextPart(text=part, more=more)


async def seen(call: Call, asked: operations.Seen) -> views.Acknowledged:
    transitions.mark_seen(call.store, lookup.run(call, asked.run), asked.turn)
    return views.Acknowledged()


async def peek(call: Call, asked: operations.Peek) -> AsyncIterator[views.ScreenView]:
    engine = call.engine
    run = lookup.run(call, asked.run)
    if asked.last is not None and (asked.last < 1 or not asked.history):
        raise BadInput("usage", "--last needs --history, and a number from 1 up.")
    screen = None
    if run.remote and run.pane:
        asking = guests.Screen(run=run.id, history=asked.history)
        screen = await remote.ask(engine, run.workspace, asking)
    elif not run.ended and (pane := await engine.tmux.find(run.tag)):
        screen = await (engine.tmux.printed if asked.history else engine.tmux.screen)(pane)
    live = screen is not None
    if screen is None:
        file = archive.last_screen_file(engine.home, run)
        screen = file.read_text("utf-8") if file.exists() else ""
    if run.remote:
        screen = text.only_styles(screen)
    if asked.history or not asked.color:
        screen = text.without_styles(screen)
    pieces = [screen]
    if asked.history:
        pieces = _history(call, call.store.runs[run.id], screen, live, asked.last)
    if asked.last:
        pieces = [text.tail("".join(pieces), asked.last)]
    for part, more in _parts(pieces):
        yield views.ScreenView(run=run.id, live=live, screen=part, more=more)


def _history(call: Call, run: Run, screen: str, live: bool, last: int | None) -> Iterable[str]:
    """tmux keeps no history for a full-screen agent, nor for a pane that has gone."""
    if run.agent == "shell":
        stored = call.store.results.get(run.id, run.results)
        if live or not stored.size:
            return [screen]
        return [stored.tail(last + 1)] if last else stored.pieces()
    if not (artifact := archive.artifact_path(call.engine.home, run)).exists():
        return [screen]
    return chain(_read(artifact, last), [f"\n## Screen\n\n{screen}"])


def _read(file: Path, last: int | None) -> Iterator[str]:
    """With `last`, from far enough back to hold more characters than that."""
    with file.open("rb") as opened:
        if last:
            opened.seek(max(0, opened.seek(0, os.SEEK_END) - 4 * (last + 1)))
        data = iter(partial(opened.read, _PART), b"")
        yield from codecs.iterdecode(data, "utf-8", errors="replace")


async def diff(call: Call, asked: operations.Diff) -> AsyncIterator[views.DiffView]:
    run = lookup.run(call, asked.run)
    found = await changes.as_it_stands(
        call.engine, await changes.of_run(call.store, call.git(), run)
    )
    git, start, end, *_ = found
    async with diffs.changes(git, start, end) as changed:
        files = [
            views.FileChange(path=each.path, added=each.added, removed=each.removed)
            for each in changed
        ]
        for part, more in _parts(piece for each in changed for piece in each.patch.pieces()):
            yield views.DiffView(
                run=run.id,
                base=start,
                files=files,
                diff=part,
                more=more,
                warnings=tuple(found.warnings),
            )
            files = []
