"""Messages are paced so that Claude Code's inbox drops none."""

from heeler.supervisor.agents.claude.inbox import Pace


def test_a_burst_stays_within_the_allowance_and_holds_up_nobody_else():
    pace, now, sent = Pace(), 0, []
    for _ in range(100):
        sent.append(now := now + pace.delay("busy", now))

    assert sent[:10] == [0] * 10
    assert all(count <= 30 + at / 2 for count, at in enumerate(sent, 1))
    assert pace.delay("other", now) == pace.delay("busy", now + 60) == 0
