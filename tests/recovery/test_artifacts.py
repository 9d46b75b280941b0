import random

from markdown_it import MarkdownIt

from heeler.recovery import artifacts
from heeler.recovery.artifacts import Section

PIECES = [*"`~\n\n \t#>-犬x", "```", "````text", "\n```\n", "\n## Turn 9\n", "<!--", "    "]


def turn(number, prompt, *pieces):
    return Section(number, prompt, lambda: pieces, "ok")


def test_a_markdown_reader_finds_every_prompt_and_result_whole_and_no_other_heading(tmp_path):
    rng, file = random.Random(3), tmp_path / "r1.md"

    def pieces():
        return rng.choices(PIECES, k=rng.randint(0, 12))

    for _ in range(200):
        turns = [turn(number, "".join(pieces()), *pieces()) for number in (1, 2)]
        top = artifacts.heading("r1", {"name": "".join(pieces()), "branch": "b"})
        artifacts.append(file, artifacts.write(file, top, turns[:1]), turns[1:])
        tokens = MarkdownIt().parse(file.read_text("utf-8"))
        blocks = [token.content for token in tokens if token.type == "fence" and not token.level]
        assert blocks == [f"{each}\n" for t in turns for each in (t.prompt, "".join(t.result()))]
        assert sum(token.type == "heading_open" for token in tokens) == 7


def test_appending_after_a_crash_gives_what_writing_anew_would(tmp_path):
    file, anew, top = tmp_path / "r1.md", tmp_path / "anew.md", artifacts.heading("r1", {"a": "b"})
    first, second = turn(1, "Look.", "Found."), turn(2, "Again.", "Same.")
    end = artifacts.write(file, top, [first])
    with file.open("ab") as interrupted:
        interrupted.write(b"\n## Turn 2\n" + b"half of something long" * 50)

    assert artifacts.can_append(file, top, end)
    assert artifacts.append(file, end, [second]) == artifacts.write(anew, top, [first, second])
    assert file.read_bytes() == anew.read_bytes()

    assert not artifacts.can_append(file, artifacts.heading("r1", {"a": "c"}), end)
    file.write_bytes(anew.read_bytes().replace(b"Look.", b"Edited by hand."))
    assert not artifacts.can_append(file, top, end)
