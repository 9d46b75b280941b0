"""Operations that say who wrote a line."""

import re
from pathlib import Path

from ....recovery.errors import BadInput
from ...api import operations, views
from ...landing import blame
from ...system.git import repository
from ...system.git.command import Git
from ..calls import Call
from . import review


async def of_place(call: Call, asked: operations.Blame) -> views.Blamed:
    if not (parts := re.fullmatch(r"([^\0]+):([0-9]{1,12})", asked.place)):
        raise BadInput("usage", f"`{asked.place}` is not FILE:LINE, such as src/app.py:12.")
    file = (call.cwd / parts[1]).resolve()
    # With --at, the file's folder need not exist any more.
    folder = next(each for each in file.parents or [file] if each.is_dir())
    if not (place := await repository.locate(call.git(folder))):
        raise BadInput("no_repository", f"{file} is not in a git repository.")
    root = Path(place.checkout)
    # By depth, since a file system that ignores case may spell the root in another way.
    path = "/".join(file.parts[len(root.parts) :])
    return await _blamed(call, call.git(root), place.repo, path, int(parts[2]), asked.at)


async def in_review(call: Call, asked: operations.WhoWrote) -> views.Blamed:
    for each in await review.ranges_of(call, asked.of):
        if each.project == asked.project:
            place = await repository.locate(each.git)
            git = each.git.at(place.checkout) if place else each.git
            repo = place.repo if place else str(git.folder)
            at = each.start if asked.removed else each.end
            return await _blamed(call, git, repo, asked.path, asked.line, at)
    raise BadInput("no_file", f"{asked.path} is no longer among these changes.")


async def _blamed(
    call: Call, git: Git, repo: str, path: str, line: int, at: str | None
) -> views.Blamed:
    found = await blame.blame(call.engine, git, repo, path, line, at)
    return views.Blamed(**found._asdict(), file=path, line=line)
