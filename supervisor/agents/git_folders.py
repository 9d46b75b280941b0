"""The parts of a repository's git folder that an agent's own sandbox must open for a commit."""

from ..system.git import repository
from ..system.git.command import Git

_SETTINGS = r"^(filter\.lfs\.|lfs\.storage$|rerere\.enabled$)"


async def commit_folders(git: Git) -> list[str]:
    """`git` is in a linked worktree. Hooks and the shared configuration are left out.

    A sandbox can open only a folder that exists, and git could not make one from within. So those
    that git would make on first use are made here.
    """
    own = await repository.git_folder(git)
    shared = repository.shared_folder(own)
    settings = await repository.settings(git, _SETTINGS)
    lfs = shared / (settings.get("lfs.storage") or "lfs")
    # With reftable, `logs` is not used, and `refs` holds only a stub.
    refs = ["reftable"] if (shared / "reftable").is_dir() else ["refs", "logs"]
    needed = [shared / name for name in ("objects", *refs)]
    if any(key.startswith("filter.lfs.") for key in settings):
        needed.append(lfs)
    # Its being there turns rerere on, so it is made only if the settings have done that.
    if settings.get("rerere.enabled", "false").lower() not in ("false", "no", "off", "0"):
        needed.append(shared / "rr-cache")
    for folder in needed:
        folder.mkdir(parents=True, exist_ok=True)
    present = (each for each in (lfs, shared / "rr-cache", shared / "annex") if each.is_dir())
    folders = dict.fromkeys(each.resolve() for each in (own, *needed, *present))
    # `lfs.storage` may name any folder, even the git folder itself.
    return [str(each) for each in folders if not shared.is_relative_to(each)]
