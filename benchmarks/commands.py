"""How long a command and a hook take, beside a bare start of the same Python."""

import json
import sys
from collections.abc import Iterator

from heeler.supervisor.agents.claude.settings import hook_command

from .rig import scratch_heeler, seconds_to_run
from .rows import Row, milliseconds


def start_up() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        run = heeler.until_run(heeler.shell("sleep 999"), state="working")
        event = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": run["conversation"],
            "transcript_path": str(heeler.folder / "transcript"),
            "prompt": "Go on.",
        }
        options = {
            "cwd": heeler.repo,
            "env": heeler.environment | {"CLAUDE_PID": str(heeler("info")["tmux_pid"])},
            "input": json.dumps(event, separators=(",", ":")).encode(),
        }
        commands = (
            [sys.executable, "-c", "pass"],
            [heeler.program, "status"],
            [heeler.program, "status", "--json"],
            # Claude Code gives its commands to a shell.
            ["/bin/sh", "-c", hook_command(run["id"])],
            ["/bin/sh", "-c", hook_command()],
        )
        rounds = [[seconds_to_run(each, **options) for each in commands] for _ in range(40)]
    bare, status, as_json, hook, integrated = map(milliseconds, zip(*rounds, strict=True))
    yield Row("`heeler status`", status, "ms", "Python", bare, most=4)
    yield Row("  with `--json`", as_json, "ms", "Python", bare, most=4)
    yield Row("One hook: Claude Code's, on a prompt", hook, "ms", "Python", bare, most=1)
    yield Row("  the one that `heeler integrate` writes", integrated, "ms", "Python", bare, most=1)
