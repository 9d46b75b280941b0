"""Keeps the sandbox's placeholders out of a worker's commits.

On Linux the sandbox protects a file that does not exist by mounting a device in its place. While
a command runs, `git status` lists those, and `git add -A` fails on them.
"""

from contextlib import suppress
from pathlib import Path

from ....recovery.files import write_whole
from ..adapter import Launch

_NAMES = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules"),
    *(".idea", ".vscode", ".mcp.json", ".ripgreprc", ".claude/agents", ".claude/commands"),
    *(".claude/hooks", ".claude/launch.json", ".claude/loop.md", ".claude/output-styles"),
    *(".claude/routines", ".claude/scheduled_tasks.json", ".claude/settings.json"),
    *(".claude/settings.local.json", ".claude/skills", ".claude/workflows"),
)


def hidden_from_git(launch: Launch) -> dict[str, str]:
    """The variables that make the agent's git ignore them, besides all that it ignores already."""
    workspace = Path(launch.run.workspace.path)
    # A real folder of such a name is no placeholder.
    lines = (f"/{name}\n!/{name}/\n" for name in _NAMES if not (workspace / name).is_dir())
    patterns = "".join(lines).encode()
    with suppress(OSError):
        patterns += launch.git_excludes.read_bytes() if launch.git_excludes else b""
    write_whole(file := launch.folder / "gitignore", patterns)
    count = int(launch.environment.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": "core.excludesFile",
        f"GIT_CONFIG_VALUE_{count}": str(file),
    }
