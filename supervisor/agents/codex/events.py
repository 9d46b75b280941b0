"""Follows the conversation on a run's private server, and turns its events into signals."""

import asyncio
import os
from collections import Counter
from pathlib import Path

from ....recovery.errors import HeelerError
from . import dialogs
from .invocation import Setup
from .reporter import Hook
from .server import LONGEST_INPUT, Gone, Message, Server
from .transcript import cause

_OUTCOMES = {"completed": "ok", "failed": "failed", "interrupted": "aborted"}


class EventReader:
    def __init__(self, server: Server, setup: Setup, pid: int) -> None:
        self._server = server
        self._setup = setup
        self._pid = pid
        prompt_file = Path(setup.prompt_file)
        self._prompt = prompt_file.read_bytes().decode()
        self._busy = prompt_file.with_name("codex-busy")
        """Exists until a turn's result is signalled, so that no message overtakes that."""
        self._seen: set[str] = set()
        self._transcripts: dict[str, str] = {}
        """Of the conversations that the screen has opened."""
        self._thread = ""
        self._answer: str | None = None
        """The open turn's last word. None while there is no turn, or Codex only compacts."""
        self._dialogs: dict[object, tuple[str, str]] = {}
        self._totals: dict[str, Counter[str]] = {}
        self._usage: Counter[str] = Counter()
        self._turns: set[str] = set()
        """Those that began in this run."""

    @property
    def _hook(self) -> Hook:
        return Hook(self._setup.run, self._thread)

    async def follow(self) -> None:
        while True:
            event = await self._server.event()
            method, params = event.get("method"), event.get("params") or {}
            thread = params.get("threadId")
            if "id" in event:
                await self._ask(event)
            elif method == "serverRequest/resolved":
                self._close_dialogs([params["requestId"]])
            elif method == "thread/started":
                await self._discover(params["thread"]["id"])
            elif method == "thread/status/changed":
                # A resumed conversation is announced in no other way.
                await self._discover(params["threadId"])
            elif method == "thread/tokenUsage/updated":
                self._count(params["threadId"], params.get("turnId"), params["tokenUsage"])
            elif method == "turn/started" and thread in self._transcripts:
                self._busy.touch(mode=0o600)
                self._turns.add(params["turn"]["id"])
                self._switch(thread)
            elif method in ("item/started", "item/completed") and thread == self._thread:
                await self._note(params["item"], complete=method == "item/completed")
            elif method == "turn/completed":
                self._close_dialogs([key for key, of in self._dialogs.items() if of[0] == thread])
                if thread == self._thread:
                    self._settle(params["turn"])

    async def _discover(self, thread: str) -> None:
        if thread in self._seen:
            return
        self._seen.add(thread)
        try:
            found = await self._server.thread(thread)
        except Gone:
            raise
        except HeelerError:
            return  # A passing thread, closed already.
        if found["ephemeral"] or found.get("parentThreadId"):
            return  # It makes up a title, or is one of Codex's own subagents.
        if not Path(found["path"]).exists():
            # Only a conversation that is on disk can be subscribed to, and naming it writes it.
            await self._server.call("thread/name/set", threadId=thread, name=self._setup.title)
            self._totals[thread] = Counter()
        await self._server.call("thread/resume", threadId=thread, excludeTurns=True)
        self._transcripts[thread] = found["path"]
        self._busy.touch(mode=0o600)
        self._switch(thread)
        await self._remind()
        prompt, self._prompt = self._prompt, ""
        if prompt:
            await self._begin(prompt)
        else:
            self._busy.unlink()

    def _switch(self, thread: str) -> None:
        if thread == self._thread:
            return
        if self._thread:
            if self._answer is not None:
                self._result(self._answer, "aborted")
            self._hook.leave()
        self._thread = thread
        # Where the link leads, since the folder that holds the link may be deleted.
        channel = {"socket": str(Path(self._setup.socket).resolve()), "busy": str(self._busy)}
        self._hook.arrive("codex", self._pid, self._transcripts[thread], channel)

    async def _begin(self, prompt: str) -> None:
        # A briefing can take a prompt past Codex's limit, which does not hold for history.
        if overflow := prompt[:-LONGEST_INPUT]:
            await self._server.add_to_history(self._thread, "user", overflow)
        await self._server.start_turn(self._thread, prompt[-LONGEST_INPUT:])
        self._answer = ""

    async def _remind(self) -> None:
        if catalog := (await asyncio.to_thread(self._hook.catalog))[0]:
            await self._server.add_to_history(self._thread, "developer", catalog)

    async def _note(self, item: Message, *, complete: bool) -> None:
        kind = item["type"]
        # A turn towards a goal begins without a prompt.
        if self._answer is None and kind in ("userMessage", "reasoning", "agentMessage"):
            self._answer = ""
            parts = item["content"] if kind == "userMessage" else ()
            self._hook.signal("working", prompt="\n".join(p["text"] for p in parts if "text" in p))
        if complete and kind in ("agentMessage", "plan"):
            self._answer = item["text"]
        elif complete and kind == "contextCompaction":
            await self._remind()

    def _settle(self, turn: Message) -> None:
        if turn["status"] == "failed":
            self._result(cause(turn["error"]["message"]), "failed")
        elif self._answer is not None:
            self._result(self._answer, _OUTCOMES[turn["status"]])
        self._busy.unlink(missing_ok=True)

    def _result(self, text: str, outcome: str) -> None:
        self._answer = None
        self._hook.signal("result", text=text, outcome=outcome, usage=self._usage)

    async def _ask(self, question: Message) -> None:
        """The screen shows each question too, also those of Codex's own subagents."""
        if dialogs.allowed(question, self._setup.allow, Path.cwd(), os.environ.get("SHELL")):
            await self._server.answer(question, decision="accept")
        elif reason := dialogs.wording(question):
            self._dialogs[question["id"]] = (question["params"].get("threadId"), reason)
            self._hook.signal("blocked", reason=reason)

    def _close_dialogs(self, keys: list[object]) -> None:
        if not [self._dialogs.pop(key) for key in keys if key in self._dialogs]:
            return
        if self._dialogs:
            self._hook.signal("blocked", reason=next(iter(self._dialogs.values()))[1])
        else:
            self._hook.signal("unblocked")

    def _count(self, thread: str, turn: str | None, report: Message) -> None:
        total = _tokens(report["total"])
        # A resumed conversation first reports what earlier runs spent on it. A fork does not.
        recalled = thread in self._transcripts and turn not in self._turns
        earlier = total if recalled else total - _tokens(report["last"])
        spent = total - self._totals.get(thread, earlier)
        self._totals[thread] = total
        if spent:
            self._usage += spent
            self._hook.signal("spent", usage=self._usage)


def _tokens(counts: dict[str, int]) -> Counter[str]:
    read, written = counts["cachedInputTokens"], counts.get("cacheWriteInputTokens", 0)
    return Counter(
        input_tokens=counts["inputTokens"] - read - written,
        output_tokens=counts["outputTokens"],
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
