"""Starts Gemini CLI with Heeler's companion in its process, and talks to that."""

import json
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from ....recovery.contacts import Contact
from ....recovery.files import make_folder, write_whole
from ...model.signals import Signal
from .. import adapter, hooks, private_home
from ..adapter import Invocation, Launch, Needs
from ..conversations import Conversation
from ..events import Event
from ..in_process import channel
from . import conversations, integration, sandboxing

_MODES = {"read": "default", "research": "default", "write": "auto_edit"}


class Gemini(channel.InProcessAgent):
    name = program = "gemini"
    oldest_version = newest_tested = (0, 72, 0)
    channel_needs_run = True
    reports_cost = False
    seconds_to_start = 30  # It takes twice the CPU time that most do.
    seems_open = "A running Gemini CLI is taken to have the newest one in its folder."
    silence = (
        "Heeler's script loads only in the npm package, and not if the setting `tools.sandbox` "
        "moves that into a container."
    )

    def invocation(self, launch: Launch) -> Invocation:
        run, loading = launch.run, _loading(launch)
        command = [self.program, *loading, *(["--model", run.model] if run.model else [])]
        if run.access in _MODES:
            command += ["--approval-mode", _MODES[run.access]]
        write_whole(loader := launch.folder / "heeler.mjs", _loader(launch, bool(loading)).encode())
        options = f"{launch.environment.get('NODE_OPTIONS', '')} --import={loader.as_uri()}"
        # Otherwise a second Node, as large as the first, waits beside it in case it restarts.
        environment = {"NODE_OPTIONS": options.strip(), "GEMINI_CLI_NO_RELAUNCH": "true"}
        return Invocation([*command, *launch.profile.args], environment)

    def sandbox_needs(self, launch: Launch) -> Needs:
        return sandboxing.needs(launch)

    def trust_on_host(
        self, environment: Mapping[str, str], repo: str, names: Container[str]
    ) -> dict[str, str]:
        rules = private_home.table_in(
            conversations.user_folder(environment) / "trustedFolders.json"
        )
        folders = map(str, (repo, *Path(repo).parents))
        rule = next((rules[folder] for folder in folders if folder in rules), None)
        obeyed = any(name in names for name in (".gemini", ".agents", ".env"))
        trusted = rule != "DO_NOT_TRUST" if rule else not obeyed
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true"} if trusted else {}

    async def interrupt(self, contact: Contact, press: Callable[[str], Awaitable[None]]) -> None:
        # Twice at rest, the key would offer to rewind the conversation.
        if await channel.abort(contact) == "busy":
            await press("Escape")

    def receipt(self, line: bytes, sent: datetime) -> datetime | None:
        return conversations.prompted(line)

    def hear(self, event: Event) -> Signal | None:
        return channel.hear(event) if event.run else integration.hear(event)

    def last_words(self, transcript: str) -> str:
        return conversations.last_words(Path(transcript))

    def conversations(
        self, environment: Mapping[str, str], roots: Sequence[Path]
    ) -> Iterable[Conversation]:
        return conversations.stored(environment, roots)

    def open_conversations(
        self, environment: Mapping[str, str], found: Sequence[Conversation], known: Container[int]
    ) -> set[str]:
        return conversations.open_ones(found, known)

    def integration(
        self, environment: Mapping[str, str], *, remove: bool
    ) -> dict[Path, str | None]:
        return integration.wanted_files(environment, remove=remove)


def _loading(launch: Launch) -> list[str]:
    """The arguments for the conversation that it goes on with, if any."""
    run, transcript = launch.run, launch.earlier_transcript
    if not (transcript and conversations.can_be_loaded(Path(transcript))):
        return []
    # It looks for an id only in its own folder, which a sandbox's is not.
    if launch.resumes and private_home.is_own(launch.home, run, transcript) == bool(run.sandbox):
        return ["--resume", run.conversation]
    return ["--session-file", private_home.within_reach(launch, transcript, "original.jsonl")]


def _loader(launch: Launch, resumes: bool) -> str:
    """A module that starts the packaged one with this run's settings."""
    run, home, given = launch.run, launch.home, launch.environment
    sockets = Path("/tmp") if run.sandbox else make_folder(home.sockets)
    settings = {
        "events": hooks.script("gemini", run.id),
        "socket": str(sockets / f"gemini-{run.id}.sock"),
        "prompt": str(launch.prompt_file),
        "resumes": resumes,
        "nodeOptions": given.get("NODE_OPTIONS"),
        "trusted": run.workspace.kind == "scratch" or bool(run.sandbox),
        "trustedLike": [*filter(None, (run.repo, run.workspace.checkout))],
        "access": run.access,
        "sandboxed": bool(run.sandbox),
        "wary": launch.wary,
        "writable": [run.workspace.path, *launch.commit_folders],
        "allow": launch.profile.allow,
        "artifacts": str(make_folder(home.artifacts)),
        "skills": run.access == "lead" and str(adapter.SKILLS),
        "server": adapter.TOOL_SERVER,
        "tools": launch.has_tools and adapter.tool_command(),
        "timeout": adapter.LONGEST_TOOL_CALL,
    }
    companion = json.dumps(Path(__file__).with_name("companion.mjs").as_uri())
    return f"import heeler from {companion};\n\nawait heeler({json.dumps(settings, indent=2)});\n"
