"""Discards and restores a guest's work. Its files go to this machine's trash."""

import asyncio
import shutil

from msgspec.structs import replace

from ....recovery import trash
from ...api import guest_trash, guests
from ...residue import discarding, discards, own_share
from ...residue.own_share import Owner, Share
from ...system.git import repository
from ...text import file_name
from ..calls import Call
from . import jobs
from .sites import Site


async def _uncommitted(site: Site) -> Share:
    owner = Owner(None, None, str(site.repo), site.workspace)
    return await own_share.share_of(site.engine, site.git, owner, uncommitted=True)


async def tally(call: Call, asked: guest_trash.Tally) -> guest_trash.Tallied | None:
    if not (site := Site(call, asked.place)).folder.exists():
        return None
    share = await _uncommitted(site)
    return guest_trash.Tallied(
        trash=str(call.engine.home.trash),
        files=tuple(map(file_name, share.files)),
        operation=share.operation,
    )


async def discard(call: Call, asked: guest_trash.Discard) -> guests.Released:
    site = Site(call, asked.place)
    return await jobs.do(site, asked.name, lambda _: _discard(site, asked))


async def _discard(site: Site, asked: guest_trash.Discard) -> guests.Released:
    engine, branch, kept = site.engine, site.place.branch, None
    await discarding.finish(engine)
    async with discarding.one_at_a_time:
        if asked.name not in discards.notes(engine.home) and site.folder.exists():
            tip = await repository.tip(site.git, branch) if asked.whole and branch else None
            _, kept = await discarding.discard(
                engine,
                site.git,
                Owner(None, None, str(site.repo), replace(site.workspace, start=asked.floor)),
                (await _uncommitted(site))._replace(tip=tip),
                whole=asked.whole,
                name=asked.name,
            )
    if asked.whole and branch and site.folder.exists():
        return guests.Released(kept=f"{kept or 'it could not be removed'}, in {site.folder}")
    if asked.whole:
        await asyncio.to_thread(shutil.rmtree, site.kept, ignore_errors=True)
    return guests.Released()


async def restore(call: Call, asked: guest_trash.Restore) -> guest_trash.Restored:
    site = Site(call, asked.place)
    return await jobs.do(site, f"restore {asked.name}", lambda _: _restore(site, asked.name))


async def _restore(site: Site, name: str) -> guest_trash.Restored:
    home, files = site.engine.home, []
    async with discarding.one_at_a_time:
        if (note := discards.notes(home).get(name)) and (folder := home.trash / name).is_dir():
            await discarding.restore_commits(site.engine, site.git, note, elsewhere=False)
            await discarding.make_room(site.git, note, folder)
            files = await asyncio.to_thread(trash.restore, folder, site.folder)
            await discards.forget(home, site.git, note)
    return guest_trash.Restored(folder=str(site.folder), files=tuple(map(file_name, files)))
