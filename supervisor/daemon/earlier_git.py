"""git goes on when its supervisor is killed. Repeating its work meanwhile would collide."""

import asyncio
import time
from pathlib import Path

from .. import environments
from ..engine import Engine
from ..system import interruptions, process_trees, processes
from ..system.git.command import PROGRAM

_PATIENCE = 60


async def await_earlier_git(engine: Engine) -> None:
    """One in a worktree of Heeler's is soon ended, since that work is simply done again."""
    mark = str(engine.home.state)
    found = await asyncio.to_thread(process_trees.leaders, "git", environments.MARK, mark)
    commands = {each: processes.command_line(each.pid) for each in found}
    # Its daemons, such as the file system monitor, never end.
    earlier = [each for each, words in commands.items() if PROGRAM[1] in words]
    began = time.monotonic()
    while (earlier := [*filter(processes.alive, earlier)]) and time.monotonic() < began + _PATIENCE:
        overdue = time.monotonic() > began + interruptions.GRACE_SECONDS
        for each in earlier:
            ours, ending = _in_ours(engine, commands[each]), engine.shutting_down
            if (overdue or ending) if ours else (overdue and ending):
                await process_trees.end_group(each.pid)
        await asyncio.sleep(0.02)
    engine.git_is_ours.set()


def _in_ours(engine: Engine, words: list[str]) -> bool:
    folder = Path(words[words.index("-C") + 1]) if "-C" in words else Path("/")
    home = engine.home
    return any(map(folder.is_relative_to, (*home.worktree_folders, home.trials, home.prepared)))
