import random

from markdown_it import MarkdownIt

from heeler.recovery.artifacts import Section, render

PIECES = [*"`~\n\n \t#>-犬x", "```", "````text", "\n```\n", "\n## Turn 9\n", "<!--", "    "]


def test_a_markdown_reader_finds_every_prompt_and_result_whole_and_no_other_heading():
    rng = random.Random(3)

    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(0, 12)))

    for _ in range(500):
        turns = [Section(number, text(), text(), "ok") for number in (1, 2)]
        tokens = MarkdownIt().parse(render("r1", {"name": text(), "branch": "b"}, turns))
        blocks = [token.content for token in tokens if token.type == "fence" and not token.level]
        assert blocks == [f"{each}\n" for turn in turns for each in (turn.prompt, turn.result)]
        assert sum(token.type == "heading_open" for token in tokens) == 7
