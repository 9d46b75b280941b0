"""A run's usage counts each reply once, and only its own."""

import json

from heeler.supervisor.agents.claude.usage import ledger

IN_2021 = 1_620_000_000


def reply(name, output):
    usage = {"input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": None}
    return json.dumps({"type": "assistant", "message": {"id": name, "usage": usage}}) + "\n"


def at(year, line):
    return json.dumps({**json.loads(line), "timestamp": f"{year}-01-01T00:00:00.000Z"}) + "\n"


def counted(transcript, text, cost):
    with transcript.open("a") as file:
        file.write(text)
    with ledger(transcript.parent) as kept:
        kept.count_tokens(transcript)
        kept.count_cost(transcript, cost)
        return [kept.usage[key] for key in ("input_tokens", "output_tokens", "cost")]


def test_a_reply_counts_once_however_its_lines_arrive(tmp_path):
    transcript = tmp_path / "one.jsonl"
    assert counted(transcript, reply("a", 1) + reply("a", 7)[:50], 1) == [100, 1, 1]
    assert counted(transcript, reply("a", 7)[50:] + reply("b", 2), 3) == [200, 9, 3]


def test_what_was_spent_before_a_resume_is_left_out_and_clearing_loses_nothing(tmp_path):
    resumed = tmp_path / "resumed.jsonl"
    cost = '{"type": "cost-state", "totalCostUSD": %d}\n'
    # It has gone on by the time that Heeler hears of it.
    resumed.write_text(at(2020, reply("old", 50)) + cost % 5 + at(2022, reply("a", 1)) + cost % 6)
    with ledger(tmp_path) as kept:
        kept.pass_over(resumed, IN_2021)
    assert counted(resumed, "", 6) == [100, 1, 1]
    assert counted(tmp_path / "cleared.jsonl", reply("b", 2), 2) == [200, 3, 3]


def test_a_fork_leaves_out_the_replies_and_the_cost_that_it_inherits(tmp_path):
    original, copy = tmp_path / "original.jsonl", tmp_path / "copy.jsonl"
    original.write_text(at(2020, reply("old", 50)) + '{"type": "cost-state", "totalCostUSD": 5}\n')
    with ledger(tmp_path) as kept:
        kept.expect_copy(original, "2021-01-01T00:00:00.000+00:00")
        kept.pass_over(copy, IN_2021)
    assert counted(copy, original.read_text() + at(2022, reply("a", 1)), 6) == [100, 1, 1]
