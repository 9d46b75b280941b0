"""What the real CLIs cannot be made to show against the mock."""

import json

import pytest

from heeler.supervisor.agents.codex.allowances import recorded_reset
from heeler.supervisor.agents.in_process.allowances import with_limits
from heeler.supervisor.model.runs import Outcome
from heeler.supervisor.model.signals import Result


@pytest.mark.parametrize(
    ("error", "limited", "resets"),
    [
        ("You have hit your ChatGPT usage limit (plus plan). Try again in ~60 min.", True, 4630),
        ("The usage limit has been reached", True, None),
        ("You have hit your ChatGPT usage limit.", False, None),
    ],
)
def test_pi_knows_a_chatgpt_limit_by_its_words(error, limited, resets):
    result = with_limits(Result(text=error, outcome=Outcome.FAILED), {"status": 429}, 1000)
    assert (result.limited, result.resets) == (limited, resets)


def test_codex_is_back_when_the_allowance_that_is_used_up_resets(tmp_path):
    windows = {
        "primary": {"used_percent": 100.0, "resets_at": 50},
        "secondary": {"used_percent": 60.0, "resets_at": 900},
    }
    lines = [{"type": "token_count", "rate_limits": windows}, {"type": "task_complete"}]
    (file := tmp_path / "rollout").write_text(
        "".join(json.dumps({"payload": line}) + "\n" for line in lines)
    )
    assert recorded_reset(file) == 50


def test_opencode_passes_on_when_a_chatgpt_limit_resets():
    failed = Result(text="429 The usage limit has been reached", outcome=Outcome.FAILED)
    body = json.dumps({"error": {"type": "usage_limit_reached", "resets_at": 5000}})
    result = with_limits(failed, {"status": 429, "body": body}, 1000)
    assert (result.limited, result.resets) == (True, 5000)
