"""Makes the demo's throwaway repository."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from ...supervisor import environments
from ...supervisor.system.git.command import Git

PLAN = Path(__file__).with_name("plan.yaml")

_FILES = {
    "README.md": "# Shop\n\nA throwaway repository, made by `heeler demo`.\n",
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "",
    "tests/__init__.py": "",
}


def variables() -> dict[str, str]:
    """With these, the demo needs no git identity, meets no hook or signing, and finds Python."""
    identity = {"NAME": "Heeler demo", "EMAIL": "demo@localhost"}
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        **{
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in identity.items()
        },
    }


def make() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="heeler-demo-")).resolve() / "shop"
    for name, content in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    asyncio.run(_commit(Git(folder, environments.untied(os.environ) | variables())))
    return folder


async def _commit(git: Git) -> None:
    await git.raw("init", "--quiet", "--initial-branch=main")
    await git.raw("add", "--all")
    await git.raw("commit", "--quiet", "--message=Open the shop")
