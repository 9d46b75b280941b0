"""What Heeler learns from a Codex transcript when no signal has come."""

import json
from datetime import UTC, datetime

import pytest

from heeler.recovery.contacts import Contact
from heeler.supervisor.agents.codex.adapter import Codex
from heeler.supervisor.model.runs import Outcome, RunState
from heeler.supervisor.model.signals import Result

STARTED = {"type": "task_started"}
FAILED = {"type": "task_complete", "error": {"message": "no"}}
ABORTED = {"type": "turn_aborted"}


def done(text):
    return {"type": "task_complete", "last_agent_message": text}


@pytest.fixture
def transcript(tmp_path):
    def write(*payloads):
        """One a second, and then half a line."""
        lines = [
            json.dumps({"timestamp": f"2030-01-01T00:00:{second:02}Z", "payload": payload})
            for second, payload in enumerate(payloads)
        ]
        file = tmp_path / "rollout.jsonl"
        file.write_text("\n".join([*lines, '{"payload": {"type": "task_complete"']))
        return file

    return write


@pytest.mark.parametrize(
    ("payloads", "signal"),
    [
        ([STARTED, FAILED, {"type": "token_count"}], Result(outcome=Outcome.FAILED)),
        ([STARTED, {"content": "x" * 100_000}, FAILED], Result(outcome=Outcome.FAILED)),
        ([STARTED, done("of the turn before")], None),
        ([STARTED, FAILED, STARTED], None),
        ([FAILED, STARTED, {"content": "x" * 100_000}], None),
    ],
)
def test_a_turn_that_ended_without_a_hook_is_noticed(transcript, payloads, signal):
    contact = Contact("codex", "c", 1, None, str(transcript(*payloads)), {})

    assert Codex().observe(contact, RunState.WORKING) == signal
    assert Codex().observe(contact, RunState.IDLE) is None


@pytest.mark.parametrize(
    ("ending", "text"), [([done("new")], "new"), ([FAILED], None), ([ABORTED], None), ([], None)]
)
def test_only_the_open_turns_own_answer_is_rescued(transcript, ending, text):
    file = transcript(STARTED, done("old"), STARTED, *ending)

    assert Codex().rescue(file, datetime(2030, 1, 1, 0, 0, 2, tzinfo=UTC)) == text
