"""What Heeler concludes from Claude Code's status and transcript when no hook has fired."""

import json
from datetime import UTC, datetime

import pytest

from heeler.recovery.contacts import Contact
from heeler.supervisor.agents.claude.adapter import Claude
from heeler.supervisor.agents.claude.observation import unsignalled
from heeler.supervisor.agents.claude.status import Status
from heeler.supervisor.model.runs import Outcome, RunState
from heeler.supervisor.model.signals import Blocked, Result, Unblocked, Working

PROMPTED = 1000
WORKING, BLOCKED, IDLE = RunState.WORKING, RunState.BLOCKED, RunState.IDLE


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def entry(kind, text, at=PROMPTED + 1, stop=None, **more):
    message = {"content": [{"type": "text", "text": text}], "stop_reason": stop}
    return {"type": kind, "timestamp": moment(at).isoformat(), "message": message, **more}


PROMPT = entry("user", "Go.", promptSource="typed")
QUEUED = entry("user", "More.", promptSource="queued")
CALL = entry("assistant", "Let me see.", stop="tool_use")
ANSWER = entry("assistant", "Done.", stop="end_turn")
OLD_ANSWER = entry("assistant", "Earlier.", at=PROMPTED - 1, stop="end_turn")
ERROR = entry("assistant", "API Error", stop="stop_sequence", isApiErrorMessage=True)
ESC = entry("user", "[Request interrupted by user]")
COMMAND = entry("user", "<command-name>/cost</command-name>")
ABORTED = Result(outcome=Outcome.ABORTED)


@pytest.fixture
def transcript(tmp_path):
    def write(*entries):
        lines = "".join(json.dumps(each) + "\n" for each in entries)
        (file := tmp_path / "transcript").write_text(lines + '{"type": "us')
        return file

    return write


def observed(file, state, doing, age, prompted=PROMPTED, conversation="c"):
    contact = Contact("claude", "c", 1, "r1", str(file), {"prompted": str(prompted)})
    doing, _, waiting_for = doing.partition(": ")
    status = Status(doing, PROMPTED + 2, conversation, waiting_for)
    return unsignalled(contact, state, status, status.since + age)


@pytest.mark.parametrize(
    ("state", "doing", "age", "entries", "signal"),
    [
        (WORKING, "idle", 1, [OLD_ANSWER], ABORTED),
        (WORKING, "shell", 1, [PROMPT, CALL, ESC], ABORTED),
        (WORKING, "idle", 0.1, [PROMPT], None),
        (WORKING, "busy", 999, [PROMPT, ANSWER], None),
        (WORKING, "idle", 1, [PROMPT, ERROR], None),
        (WORKING, "idle", 11, [PROMPT, ERROR], Result(text="API Error", outcome=Outcome.FAILED)),
        (WORKING, "idle", 11, [PROMPT, ANSWER, COMMAND], Result(text="Done.")),
        (WORKING, "shell", 11, [PROMPT, ANSWER], None),
        (WORKING, "shell", 301, [PROMPT, ANSWER], Result(text="Done.")),
        (WORKING, "waiting: input needed", 1, [PROMPT, CALL], None),
        (WORKING, "waiting: input needed", 4, [PROMPT, CALL], Blocked(reason="input needed")),
        (BLOCKED, "waiting: input needed", 99, [PROMPT, CALL], None),
        (BLOCKED, "busy", 0, [PROMPT, CALL], Unblocked()),
        (IDLE, "waiting: dialog open", 99, [ANSWER], None),
        (IDLE, "waiting: permission prompt", 4, [ANSWER], Blocked(reason="permission prompt")),
        (IDLE, "busy", 1, [ANSWER, QUEUED, CALL], Working(prompt="More.")),
        (IDLE, "busy", 1, [QUEUED, ANSWER, COMMAND], None),
        (IDLE, "busy", 1, [QUEUED, CALL, ESC, COMMAND], None),
    ],
)
def test_says_only_what_is_certain(transcript, state, doing, age, entries, signal):
    assert observed(transcript(*entries), state, doing, age) == signal


@pytest.mark.parametrize("doubt", [{"prompted": 0}, {"prompted": 1101}, {"conversation": "other"}])
def test_a_status_that_is_not_about_this_turn_aborts_nothing(transcript, doubt):
    assert observed(transcript(PROMPT), WORKING, "idle", 99, **doubt) is None


@pytest.mark.parametrize(
    ("entries", "text"),
    [([PROMPT, ANSWER], "Done."), ([OLD_ANSWER], None), ([CALL], None), ([ERROR], None)],
)
def test_rescues_only_this_turns_finished_answer(transcript, entries, text):
    assert Claude().rescue(transcript(*entries), moment(PROMPTED)) == text


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        (entry("user", "marker"), True),
        (entry("user", "marker", isSidechain=True), False),
        (entry("queue-operation", "marker", operation="enqueue"), False),
        (entry("queue-operation", "marker", reason="absorbed_mid_turn"), True),
    ],
)
def test_a_queued_message_has_no_receipt_yet(line, counts):
    received = Claude().receipt(json.dumps(line).encode(), moment(PROMPTED))
    assert received == (moment(PROMPTED + 1) if counts else None)
