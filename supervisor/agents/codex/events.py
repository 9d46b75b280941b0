"""Follows the conversation on a run's private server, and turns its events into signals.

Each signal is stored with a bookmark, from which the next reader goes on after a crash.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from ....recovery import contacts
from ....recovery.errors import HeelerError
from ...model.allowances import Allowance, last_reset
from ...model.runs import Outcome, RunState, Usage
from ...model.signals import Blocked, Ready, Result, Signal, Spent, Unblocked, Working
from .. import vetting
from ..events import Listener
from . import allowances, catching_up, dialogs, permissions
from .catching_up import Bookmark
from .invocation import Serving, Setup
from .server import LONGEST_INPUT, Gone, Message, Server
from .transcript import cause, was_last_told

_OUTCOMES = {"completed": Outcome.OK, "failed": Outcome.FAILED, "interrupted": Outcome.ABORTED}
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class EventReader:
    def __init__(self, server: Server, setup: Setup, serving: Serving, listener: Listener) -> None:
        self._server = server
        self._setup = setup
        self._serving = serving
        self._listener = listener
        run = listener.run
        self._mark = (
            msgspec.json.decode(run.bookmark, type=Bookmark)
            if run.bookmark
            else catching_up.first_bookmark(serving.since)
        )
        self._busy = Path(setup.prompt_file).with_name("codex-busy")
        """Exists until a turn's result is signalled, so that no message overtakes that."""
        self._allowances: tuple[Allowance, ...] = ()
        self._seen: set[str] = set()
        self._transcripts: dict[str, str] = {}
        """Of the conversations that the screen has opened."""
        self._thread = self._turn = ""
        self._answer: str | None = None
        """The open turn's last word. None while there is no turn, or Codex only compacts."""
        self._dialogs: dict[object, tuple[str, Blocked]] = {}
        self._edits: dict[str, object] = {}
        """The changes of each edit that is under way, by its item."""
        self._found_asking = False
        self._model: str | None = None
        self._usage = Counter({name: getattr(run.usage, name, 0) for name in _TOKENS})
        self._turns: set[str] = set()
        """Those that began in this run."""
        self._replayed: set[str] = set()
        """Those that were told whole in catching up, whose last events may yet be read."""

    def _tell(self, signal: Signal) -> None:
        self._listener.tell(signal, msgspec.json.encode(self._mark).decode())

    async def follow(self) -> None:
        await self._catch_up()
        while True:
            event = await self._server.event()
            method, params = event.get("method"), event.get("params") or {}
            thread = params.get("threadId")
            if (item := params.get("item", {})).get("type") == "fileChange":
                self._edits[item["id"]] = item["changes"]
                if method == "item/completed":
                    del self._edits[item["id"]]
            if "id" in event:
                await self._ask(event)
            elif method == "serverRequest/resolved":
                self._close_dialogs([params["requestId"]])
            elif method == "thread/started":
                await self._discover(params["thread"]["id"])
            elif method == "thread/status/changed":
                # A resumed conversation is announced in no other way.
                await self._discover(params["threadId"])
            elif method == "account/rateLimits/updated":
                self._note_allowances(allowances.told(params["rateLimits"]))
            elif method == "thread/tokenUsage/updated":
                # A resumed conversation first reports what earlier runs spent. A fork does not.
                recalled = thread in self._transcripts and params.get("turnId") not in self._turns
                self._count(params["threadId"], params["tokenUsage"], recalled=recalled)
            elif (params.get("turnId") or params.get("turn", {}).get("id")) in self._replayed:
                pass
            elif method == "turn/started" and thread in self._transcripts:
                self._start(thread, params["turn"]["id"])
            elif method in ("item/started", "item/completed") and thread == self._thread:
                await self._note(params["item"], complete=method == "item/completed")
            elif method == "turn/completed":
                self._close_dialogs([key for key, of in self._dialogs.items() if of[0] == thread])
                if thread == self._thread:
                    await self._listener.fetch_commits()
                    self._settle(params["turn"])

    async def _catch_up(self) -> None:
        """Open questions need no asking for: the server puts them to whoever subscribes."""
        server, mark = self._server, self._mark
        for thread in (await server.call("thread/loaded/list"))["data"]:
            await self._subscribe(thread, late=True)
        missed = await catching_up.missed_turns(server, self._transcripts, mark.settled)
        # A conversation is announced before the prompt is sent, which may not have been noted.
        mark.prompted |= bool(mark.threads and missed)
        if (last := self._listener.run.conversation) in mark.threads and last in self._transcripts:
            # Unblocking it for a moment would raise its question's alert a second time.
            stays = self._found_asking and self._listener.run.state is RunState.BLOCKED
            self._switch(last, announce=not stays)
        if missed and mark.prompted and self._listener.run.turn_open:
            self._answer = ""  # It needs its result, even if it was stopped before its first item.
        await self._listener.fetch_commits()
        for thread, turn in missed:
            self._start(thread, turn["id"])
            for item in turn["items"]:
                await self._note(item, complete=True)
            if turn is not missed[-1][1] or not catching_up.ends_itself(server, turn):
                self._replayed.add(turn["id"])
                self._settle(turn)
        for thread in sorted(self._transcripts.keys() - mark.threads):
            await self._open(thread)
        if self._thread and not self._turn:
            await self._prompt_once()

    async def _discover(self, thread: str) -> None:
        if thread not in self._seen and await self._subscribe(thread):
            await self._open(thread)
            await self._prompt_once()

    async def _subscribe(self, thread: str, *, late: bool = False) -> bool:
        """Whether it is a conversation that the screen has opened."""
        self._seen.add(thread)
        try:
            found = await self._server.thread(thread)
        except Gone:
            raise
        except HeelerError:
            return False  # A passing thread, closed already.
        self._found_asking |= late and bool(found["status"].get("activeFlags"))
        if found["ephemeral"]:
            return False  # It makes up a title.
        if (run := self._listener.run).sandbox:
            try:
                vetting.transcript(self._listener.home, run, found["path"])
                vetting.conversation(self._listener.home, run, thread)
            except ValueError:
                return False
        if found.get("parentThreadId"):
            # One of Codex's own subagents, to which only those who saw it begin are subscribed.
            with suppress(HeelerError):
                if late:
                    await self._server.call("thread/resume", threadId=thread, excludeTurns=True)
                    await self._count_missed(thread, found["path"])
            return False
        if not Path(found["path"]).exists():
            # Only a conversation that is on disk can be subscribed to, and naming it writes it.
            await self._server.call("thread/name/set", threadId=thread, name=self._setup.title)
        opened = await self._server.call("thread/resume", threadId=thread, excludeTurns=True)
        self._model = opened.get("model")
        self._transcripts[thread] = found["path"]
        if late:
            await self._count_missed(thread, found["path"])
        self._mark.prompted |= thread in self._mark.threads and found["status"]["type"] == "active"
        return True

    async def _open(self, thread: str) -> None:
        self._busy.touch(mode=0o600)
        self._switch(thread)
        await self._remind()

    def _switch(self, thread: str, *, announce: bool = True) -> None:
        if thread == self._thread:
            return
        home, transcript = self._listener.home, self._transcripts[thread]
        if self._thread:
            self._end_turn(self._answer, Outcome.ABORTED)
            contacts.path(home, self._thread).unlink(missing_ok=True)
        self._thread = thread
        self._mark.threads = sorted({*self._mark.threads, thread})
        channel = {"socket": self._serving.socket, "busy": str(self._busy)}
        contact = ("codex", thread, self._serving.pid, self._setup.run, transcript, channel)
        contacts.write(home, contacts.Contact(*contact))
        if announce:
            self._tell(Ready(conversation=thread, transcript=transcript))

    async def _prompt_once(self) -> None:
        prompt = "" if self._mark.prompted else Path(self._setup.prompt_file).read_bytes().decode()
        if not prompt:
            self._busy.unlink(missing_ok=True)
            return
        # A briefing can take a prompt past Codex's limit, which does not hold for history.
        overflow, transcript = prompt[:-LONGEST_INPUT], Path(self._transcripts[self._thread])
        if overflow and not await asyncio.to_thread(was_last_told, transcript, overflow):
            await self._server.add_to_history(self._thread, "user", overflow)
        self._turn = await self._server.start_turn(self._thread, prompt[-LONGEST_INPUT:])
        self._answer, self._mark.prompted = "", True

    async def _remind(self) -> None:
        if catalog := self._listener.catalog(self._thread):
            await self._server.add_to_history(self._thread, "developer", catalog)

    def _start(self, thread: str, turn: str) -> None:
        self._busy.touch(mode=0o600)
        self._turns.add(turn)
        self._switch(thread)
        self._turn = turn

    async def _note(self, item: Message, *, complete: bool) -> None:
        kind = item["type"]
        # A turn towards a goal begins without a prompt.
        if self._answer is None and kind in ("userMessage", "reasoning", "agentMessage"):
            self._answer = ""
            parts = item["content"] if kind == "userMessage" else ()
            self._tell(Working(prompt="\n".join(part["text"] for part in parts if "text" in part)))
        if complete and kind in ("agentMessage", "plan"):
            self._answer = item["text"]
        elif complete and kind == "contextCompaction":
            await self._remind()

    def _settle(self, turn: Message) -> None:
        outcome = _OUTCOMES.get(turn["status"], Outcome.ABORTED)
        text = cause(turn["error"]["message"]) if outcome is Outcome.FAILED else self._answer
        limited = outcome is Outcome.FAILED and allowances.is_limit(turn["error"])
        self._end_turn(text, outcome, limited=limited)
        self._busy.unlink(missing_ok=True)

    def _end_turn(self, text: str | None, outcome: Outcome, *, limited: bool = False) -> None:
        """With no text, nothing was asked or said in it."""
        self._mark.settled = max(self._mark.settled, self._turn)
        self._answer, self._turn = None, ""
        spent = Usage(**self._usage, model=self._model)
        if text is None:
            self._tell(Spent())
            return
        resets = self._reset() if limited else None
        self._tell(Result(text=text, outcome=outcome, usage=spent, limited=limited, resets=resets))

    def _note_allowances(self, told: tuple[Allowance, ...]) -> None:
        if told and told != self._allowances:
            self._allowances = told
            self._tell(Spent(allowances=told))

    def _reset(self) -> float | None:
        transcript = Path(self._transcripts[self._thread])
        return last_reset(self._allowances) or allowances.recorded_reset(transcript)

    async def _ask(self, question: Message) -> None:
        """The screen shows each question too, also those of Codex's own subagents."""
        workspace = Path(self._listener.run.workspace.path).resolve()
        if dialogs.allowed(question, self._setup.allow, workspace, self._serving.shell):
            await self._server.answer(question, decision="accept")
        elif reason := dialogs.wording(question):
            request = permissions.request_in(question, self._edits, self._listener.run.permission)
            blocked = Blocked(reason=reason, permission=request)
            self._dialogs[question["id"]] = (question["params"].get("threadId"), blocked)
            self._tell(blocked)

    def _close_dialogs(self, keys: list[object]) -> None:
        if not [self._dialogs.pop(key) for key in keys if key in self._dialogs]:
            return
        if self._dialogs:
            self._tell(next(iter(self._dialogs.values()))[1])
        else:
            self._tell(Unblocked())

    async def _count_missed(self, thread: str, transcript: str) -> None:
        read = catching_up.token_reports
        for report in await asyncio.to_thread(read, Path(transcript), self._serving.since):
            self._count(thread, report, recalled=False)

    def _count(self, thread: str, report: Message, *, recalled: bool) -> None:
        total = _tokens(report["total"])
        earlier = total if recalled else total - _tokens(report["last"])
        counted = Counter(self._mark.totals.get(thread, earlier))
        self._usage += total - counted
        self._mark.totals[thread] = dict(total | counted)
        self._tell(Spent(usage=Usage(**self._usage, model=self._model) if self._usage else None))


def _tokens(counts: dict[str, int]) -> Counter[str]:
    read, written = counts["cachedInputTokens"], counts.get("cacheWriteInputTokens", 0)
    return Counter(
        input_tokens=counts["inputTokens"] - read - written,
        output_tokens=counts["outputTokens"],
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
