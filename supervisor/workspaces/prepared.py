"""The checkouts that are made ahead of time, so that a step's worktree has only to catch up.

They are a cache. Nothing is stored about them, nobody works in one, and any may go at any moment.
"""

import asyncio
import logging
import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...recovery import space
from ...recovery.errors import HeelerError, explain
from ...recovery.files import make_folder
from ..engine import Engine
from ..system.git import loose_trees, repository
from ..system.git.command import Git

_FEWEST_FILES = 1000
"""With fewer, checking out takes no longer than catching up would."""
_SECONDS_TO_HOLD_BACK = 0.3
"""A blocker that is just starting has the machine first, and may even end by then."""
_BLOCK = 4096

log = logging.getLogger(__name__)


class Order(NamedTuple):
    repo: str
    worktree: str
    """The path of the one that it is for."""
    checkout: Path
    """The user's own, which shows how large it will be."""
    commit: str
    """A guess at where it will start. Any would do."""
    environment: str


@dataclass
class _Checkout:
    order: Order
    folder: Path
    begun: bool = False
    making: asyncio.Task[loose_trees.LooseTree | None] = field(init=False)


_by_step: dict[str, _Checkout] = {}
_one_at_a_time = asyncio.Lock()


def steps() -> list[str]:
    """The addresses of those that have one, or are getting one."""
    return list(_by_step)


@lru_cache(256)
def pays_off(checkout: str, _as_of: str | None) -> bool:
    """The header of git's index has the number of files."""
    own, count = repository.git_folder_at(Path(checkout)), 0
    for index in (own / "index", *own.glob("sharedindex.*")) if own else ():
        with suppress(OSError), index.open("rb") as file:
            count = max(count, int.from_bytes(file.read(12)[8:]))
    return count >= _FEWEST_FILES


def keep_only(engine: Engine, orders: Mapping[str, Order]) -> None:
    """Begin those that are missing, and give the others back."""
    for step, had in list(_by_step.items()):
        order = orders.get(step)
        if not order or (order.repo, order.worktree) != (had.order.repo, had.order.worktree):
            engine.track(_give_back(_by_step.pop(step)))
    for step, order in orders.items():
        if step not in _by_step:
            new = _by_step[step] = _Checkout(order, engine.home.prepared / secrets.token_hex(6))
            new.making = asyncio.create_task(_make(engine, new))


async def take(engine: Engine, git: Git) -> loose_trees.Moved | None:
    """Move its files into a worktree that was just added, if it has any."""
    ours = (step for step, each in _by_step.items() if each.order.worktree == str(git.folder))
    if not (step := next(ours, None)):
        return None
    checkout = _by_step.pop(step)
    try:
        # One that is under way has a head start on any that could begin now.
        if checkout.begun and (tree := await checkout.making):
            return await loose_trees.move_into(git, tree)
    except (HeelerError, OSError) as error:
        log.warning("the checkout for %s was of no use: %s", step, explain(error).message)
    finally:
        engine.track(_give_back(checkout))
    return None


async def clear(engine: Engine) -> None:
    """Remove those of an earlier supervisor."""
    await engine.git_is_ours.wait()
    for folder in {*engine.home.prepared.glob("*")} - {each.folder for each in _by_step.values()}:
        await _delete(folder)


async def _make(engine: Engine, checkout: _Checkout) -> loose_trees.LooseTree | None:
    """One that fails is not tried again. The step's own checkout will say what is wrong."""
    order = checkout.order
    await asyncio.sleep(_SECONDS_TO_HOLD_BACK)
    await engine.git_is_ours.wait()
    async with _one_at_a_time:
        try:
            repo = engine.git_as_kept(order.repo, order.environment)
            names = await repo.at(order.checkout).entries("ls-files", "-z")
            if await asyncio.to_thread(_fits_twice, order.checkout, names, checkout.folder):
                checkout.begun = True
                return await loose_trees.make(repo, make_folder(checkout.folder), order.commit)
        except (HeelerError, OSError) as error:
            log.warning("cannot prepare %s: %s", order.worktree, explain(error).message)
            await _delete(checkout.folder)
    return None


def _fits_twice(checkout: Path, names: list[str], folder: Path) -> bool:
    """It must never take the room of a worktree that is needed now."""
    size = 0
    for name in names:
        with suppress(OSError):
            size += os.lstat(f"{checkout}/{name}").st_size + _BLOCK
    room = space.room(folder)
    inodes_left = max(room.free_inodes - 2 * len(names), 0)
    return not room._replace(free_inodes=inodes_left).shortage(2 * size)


async def _give_back(checkout: _Checkout) -> None:
    checkout.making.cancel()
    await asyncio.wait([checkout.making])
    await _delete(checkout.folder)


async def _delete(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
