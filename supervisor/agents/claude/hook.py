"""Claude Code's hook and status line. It gets the event on standard input.

Its arguments are the run, if there is one, and the user's own status line command.
"""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from ....recovery.home import Home
from ..hooks import Hook
from . import status, turn_end, usage

TOOLS_FILE = "mcp.json"
"""In the folder of a run that has Heeler's tools."""

_SECONDS_TO_SHOW_A_DIALOG = 2
_SECONDS_TO_CONNECT, _SECONDS_TO_LOAD = 20, 0.3


class _Events:
    """What every conversation reports."""

    def __init__(self, event: dict[str, Any], run: str | None) -> None:
        self._event = event
        self._hook = Hook(run, event["session_id"])
        self._transcript = Path(event["transcript_path"])

    @property
    def _pid(self) -> int:
        return int(os.environ["CLAUDE_PID"])

    def _contact(self, **more: str) -> tuple[str, int, str, dict[str, str]]:
        channel = {
            "socket": os.environ.get("CLAUDE_CODE_MESSAGING_SOCKET", ""),
            "token": os.environ.get("CLAUDE_CODE_MESSAGING_TOKEN", ""),
            "status": str(status.file_of(os.environ, self._pid)),
        }
        return "claude", self._pid, str(self._transcript), channel | more

    def session_start(self) -> None:
        # Compaction may come in the middle of a turn, and changes nothing about the contact.
        if (source := self._event["source"]) != "compact":
            # /clear may follow Esc before Heeler has noticed that.
            prompted = {"prompted": str(time.time())} if source == "clear" else {}
            self._hook.arrive(*self._contact(**prompted))
        self._hook.print_catalog()

    def prompt(self) -> None:
        self._hook.renew(*self._contact(prompted=str(time.time())))
        self._hook.signal("working", prompt=self._event["prompt"])

    def stop(self) -> None:
        self._result("ok")

    def failure(self) -> None:
        self._result("failed")

    def _result(self, outcome: str, **more: Any) -> None:
        text = self._event.get("last_assistant_message") or self._event.get("error", "")
        self._hook.signal("result", text=text, outcome=outcome, **more)

    def session_end(self) -> None:
        self._hook.leave()


class _RunEvents(_Events):
    """A run also reports its dialogs and what it spends, and has one result for each turn."""

    def __init__(self, event: dict[str, Any], run: str) -> None:
        super().__init__(event, run)
        home = Home.locate()
        self._folder, self._tools_marker = home.run_folder(run), home.tools_marker(run)

    def session_start(self) -> None:
        if self._event["source"] in ("resume", "fork"):
            with usage.ledger(self._folder) as ledger:
                ledger.pass_over(self._transcript)
        super().session_start()

    def prompt(self) -> None:
        turn_end.wait(self._folder)
        super().prompt()
        if (self._folder / TOOLS_FILE).exists():
            self._wait_for_tools()

    def _wait_for_tools(self) -> None:
        """Tools that come after the first request stay behind tool search, `alwaysLoad` or not."""
        deadline = time.monotonic() + _SECONDS_TO_CONNECT
        while not self._tools_marker.exists():
            if time.monotonic() > deadline:
                # They are not coming, so no later prompt should wait.
                self._tools_marker.touch(mode=0o600)
            time.sleep(0.02)
        time.sleep(max(0, self._tools_marker.stat().st_mtime + _SECONDS_TO_LOAD - time.time()))

    def permission(self) -> None:
        """This runs beside the dialog, which another hook may yet make needless."""
        deadline = time.monotonic() + _SECONDS_TO_SHOW_A_DIALOG
        while time.monotonic() < deadline:
            if status.read(status.file_of(os.environ, self._pid)).doing == "waiting":
                reason = question(self._event["tool_name"], self._event["tool_input"])
                return self._hook.signal("blocked", reason=reason)
            time.sleep(0.02)
        return None

    def stop(self) -> None:
        # What runs in the background wakes the model again when it ends.
        if not self._event.get("background_tasks"):
            offset = self._transcript.stat().st_size if self._transcript.exists() else 0
            turn_end.in_background(self._folder, partial(self._settle, offset, time.time()))

    def _settle(self, offset: int, stopped: float) -> None:
        if not turn_end.goes_on(self._transcript, offset, stopped, self._pid):
            # A queued message may have begun the next turn by now.
            self._result("ok", at=stopped)

    def _result(self, outcome: str, **more: Any) -> None:
        with usage.ledger(self._folder) as ledger:
            ledger.count_tokens(self._transcript)
            super()._result(outcome, usage=ledger.usage, **more)

    def session_end(self) -> None:
        turn_end.wait(self._folder)
        super().session_end()

    def status_line(self) -> None:
        with usage.ledger(self._folder) as ledger:
            before = ledger.usage
            ledger.count_tokens(self._transcript)
            ledger.count_cost(self._transcript, self._event["cost"]["total_cost_usd"])
            if ledger.usage != before and any(ledger.usage.values()):
                self._hook.signal("spent", usage=ledger.usage)


def question(tool: str, arguments: dict[str, Any]) -> str:
    if tool == "AskUserQuestion":
        return " ".join(each["question"] for each in arguments["questions"])
    subjects = (arguments.get(key) for key in ("command", "file_path", "notebook_path", "url"))
    subject = next(filter(None, subjects), None)
    return f"Allow {tool}: {subject}?" if subject else f"Allow {tool}?"


PARENT_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
RUN_EVENTS = (*PARENT_EVENTS, "PermissionRequest")


def _handle(events: _Events, name: str | None) -> None:
    match name:
        case "SessionStart":
            events.session_start()
        case "UserPromptSubmit":
            events.prompt()
        case "Stop":
            events.stop()
        case "StopFailure":
            events.failure()
        case "SessionEnd":
            events.session_end()
        case "PermissionRequest" if isinstance(events, _RunEvents):
            events.permission()
        case _ if isinstance(events, _RunEvents):
            events.status_line()


def main(run: str | None = None, own_status_line: str | None = None) -> None:
    given = sys.stdin.buffer.read()
    event = json.loads(given)
    name = event.get("hook_event_name")
    # Claude Code's own subagents fire hooks in their parent's name. Their dialogs do hold it up.
    if name == "PermissionRequest" or not event.get("agent_id"):
        _handle(_RunEvents(event, run) if run else _Events(event, None), name)
    if own_status_line:
        import subprocess

        subprocess.run(own_status_line, shell=True, input=given, check=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
