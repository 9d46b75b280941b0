"""A conversation with each real CLI, held by keyboard and mouse inside its tile."""

from functools import partial

import pytest

from support.model import Hold, Say
from support.real_agents import busy_sign, escape, submit
from support.terminal import open_heeler

pytestmark = pytest.mark.agents


def test_a_conversation_with_lines_a_paste_esc_and_scrolling(cli, heeler, script, model):
    script.on("GREET", Say("Good morning."))
    script.on("second line", Say("Two lines came."))
    script.on("pasted end", Say("The paste came."))
    script.on("SLOW", slow := Hold(Say("Too late.")))
    script.on("LONG", Say("\n\n".join(f"row {number}." for number in range(1, 81))))
    above = "row 72." if cli == "opencode" else "row 66."  # It scrolls by half a page.
    run = heeler("start", "--agent", cli, "GREET", "--wait")

    with open_heeler(heeler) as terminal:
        send = partial(submit, cli, terminal, model)

        def answered(text):
            # The end of a turn changes the height of OpenCode's page.
            terminal.see(text, "● result", without=[busy_sign(cli)])

        terminal.see("Good morning.", "enter type")
        terminal.type("\rfirst line")
        terminal.see("TYPING", "first line")
        terminal.press("S-Enter")
        terminal.type("second line")
        assert "first line\nsecond line" in send("second line")
        answered("Two lines came.")

        terminal.paste("q $HOME 注文\npasted end")
        assert "q $HOME 注文\npasted end" in send("pasted end")
        answered("The paste came.")

        terminal.type("SLOW")
        send("SLOW")
        terminal.see("1 working")
        escape(cli, terminal.press, terminal.see)
        heeler.until_run(run, state="idle", outcome="aborted")
        slow.release()

        terminal.type("LONG")
        send("LONG")
        answered("row 80.")
        if cli == "gemini":
            return  # It leaves scrolling to its terminal.
        terminal.press("PPage")
        terminal.see(above, without=["row 80."])
        terminal.press("NPage")
        terminal.see("row 80.")  # Leaving shrinks the tile, and so its page.
        terminal.press("C-]")
        terminal.see("row 80.", "enter type")
        terminal.type("\x1b[<64;60;10M" * 12)
        terminal.see(without=["row 80."])
        terminal.type("\x1b[<65;60;10M" * 40)
        terminal.see("row 80.")
        terminal.press("PPage")
        terminal.see(above, without=["row 80."])

        terminal.press("H")
        terminal.see("History")
        terminal.type("/paste came")
        terminal.see("▌ The paste came.")
    assert len(model.requests) == 5
