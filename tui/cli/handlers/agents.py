"""The commands that connect an agent to Heeler."""

import os
from contextlib import suppress
from pathlib import Path

from ....recovery.errors import Exit
from ....recovery.files import write_whole
from ....supervisor import text
from ....supervisor.api import operations, views
from ....supervisor.api.mcp.start import become_relay
from ..console import Console


def mcp(console: Console, asked: operations.Mcp) -> int:
    become_relay(integrated=asked.integrated)


def integrate(console: Console, asked: operations.Integrate) -> int:
    import difflib

    from ....supervisor import config
    from ....supervisor.agents import catalog

    agent = catalog.named(config.load(console.home.config_file), asked.agent)
    wanted = agent.integration(os.environ, remove=asked.remove)
    changes = {file: content for file, content in wanted.items() if _differs(file, content)}
    for file, content in changes.items():
        before, after = ((each or "").splitlines() for each in (_content(file), content))
        lines = difflib.unified_diff(before, after, str(file), str(file), n=1, lineterm="")
        console.say("\n".join(lines) + "\n")
    if changes and not asked.yes:
        console.confirm("Make this change?")
        # The agent may have written to its files while the question stood.
        wanted = agent.integration(os.environ, remove=asked.remove)
    for file in changes:
        _put(file, wanted[file])
    if console.as_json:
        return console.show(
            views.IntegrationView(agent=agent.name, changed=list(map(str, changes)))
        )
    console.say(
        f"Done. It takes effect when {agent.name} next starts." if changes else "Nothing to change."
    )
    return Exit.OK


def _content(file: Path) -> str | None:
    return text.decode(str(file), file.read_bytes()) if file.exists() else None


def _differs(file: Path, content: str | None) -> bool:
    return _content(file) != (content and content.replace("\r\n", "\n"))


def _put(file: Path, content: str | None) -> None:
    if content is not None:
        # Through a link and with its mode, as dotfiles are often kept in a repository.
        mode = file.stat().st_mode & 0o777 if file.exists() else 0o600
        write_whole(file.resolve(), content.encode(), mode)
        return
    file.unlink(missing_ok=True)
    with suppress(OSError):
        file.parent.rmdir()
