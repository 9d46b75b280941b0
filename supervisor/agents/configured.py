"""Any program from the configuration. It talks back with `heeler report` and `heeler step`."""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from ...recovery.contacts import Contact
from ...recovery.errors import HeelerError
from ...recovery.files import make_folder, write_whole
from ...recovery.home import Home
from ..config import AgentConfig
from ..model.runs import Run
from ..startup import python_module
from ..system import commands, unattended
from ..text import tail
from .adapter import Agent, Invocation, Launch, Needs, conversation_folder, send_orders

_SEND_SECONDS = 60


class Configured(Agent):
    def __init__(self, name: str, config: AgentConfig) -> None:
        self.name = name
        self.program = _filled(config.command, {})[0]
        self.has_channel = self.sends_by_command = bool(config.send)
        self.input_prompt = config.input_prompt
        self._config = config

    def invocation(self, launch: Launch) -> Invocation:
        make_folder(conversation_folder(launch.home, launch.run))
        command = (launch.resumes and self._config.resume) or self._config.command
        values = _values(launch.home, launch.run)
        # Its task may take it to git, but a person who types to it may want their own editor.
        changes = unattended.variables(launch.environment) if launch.run.turn else {}
        for_git = {name: value for name, value in changes.items() if name.startswith("GIT_")}
        return Invocation([*_filled(command, values), *launch.profile.args], for_git)

    def sandbox_needs(self, launch: Launch) -> Needs:
        paths = tuple(each for each in self._config.login if each.startswith(("/", "~/")))
        names = tuple(each for each in self._config.login if each not in paths)
        return Needs(read=paths, env=names, domains=self._config.domains)

    def contact(self, home: Home, run: Run) -> Contact | None:
        if not run.pane:
            return None
        values = _values(home, run)
        transcript = self._config.transcript and _filled([self._config.transcript], values)[0]
        transcript = transcript and str(Path(run.workspace.path, transcript))
        channel = {**values, "cwd": run.workspace.path}
        channel |= {"sandbox": str(send_orders(home, run))} if run.sandbox else {}
        return Contact(
            self.name, run.conversation, run.pane.process.pid, run.id, transcript, channel
        )

    async def send(self, contact: Contact, text: str) -> None:
        write_whole(Path(contact.channel["message_file"]), text.encode())
        orders = contact.channel.get("sandbox")
        keeper = [*python_module("supervisor.sandbox.keeper"), orders] if orders else []
        done = await commands.run(
            [*keeper, *_filled(self._config.send, contact.channel)],
            cwd="/" if orders else contact.channel["cwd"],
            environment={**os.environ, "HEELER_RUN": contact.run or ""},
            timeout=_SEND_SECONDS,
            tail=2000,
        )
        if done.code:
            said = tail(done.out.decode(errors="replace").strip(), 200)
            raise HeelerError("send", f"its `send` command exited {done.code}: {said}")

    def receipt(self, line: bytes, sent: datetime) -> datetime:
        return sent


def _values(home: Home, run: Run) -> dict[str, str]:
    return {
        "prompt_file": str(home.run_folder(run.id) / "prompt"),
        "message_file": str(home.run_folder(run.id) / "message"),
        "model": run.model or "",
        "conversation": run.conversation,
        "conversation_folder": str(conversation_folder(home, run)),
    }


def _filled(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    first = os.path.expanduser(words[0])  # noqa: PTH111 (Path drops a "./")
    return [
        re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word)
        for word in (first, *words[1:])
    ]
