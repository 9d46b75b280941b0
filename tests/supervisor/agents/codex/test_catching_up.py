"""Which of the turns that Codex lists are over. The shapes are those of its real server."""

import pytest

from heeler.supervisor.agents.codex.catching_up import ends_itself
from heeler.supervisor.agents.codex.server import Server


@pytest.mark.parametrize(
    ("status", "completed", "is_over"),
    [
        ("inProgress", None, False),
        ("interrupted", None, False),
        ("interrupted", 1_798_695_836, True),
        ("completed", 1_798_695_836, True),
    ],
)
def test_a_turn_that_has_only_just_begun_is_not_taken_for_interrupted(status, completed, is_over):
    server, turn = Server(None), {"id": "a", "status": status, "completedAt": completed}
    assert ends_itself(server, turn) != is_over

    server.unread.append({"method": "turn/completed", "params": {"turn": turn}})
    assert ends_itself(server, turn)
