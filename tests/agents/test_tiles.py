"""A conversation with each real CLI, held by keyboard and mouse inside its tile."""

from contextlib import suppress

import pytest

from support.model import Hold, Say
from support.real_agents import enter, escape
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

        def submit(shown):
            terminal.see(shown)
            terminal.press(*enter(cli))
            # Gemini CLI takes an Enter just after a paste for part of it.
            if cli == "gemini":
                with suppress(AssertionError):
                    return model.wait_for(lambda request: shown in request.prompt, 5).prompt
                terminal.press("Enter")
            return model.wait_for(lambda request: shown in request.prompt).prompt

        def answered(text):
            terminal.see(text, "● result")

        terminal.see("Good morning.", "enter type")
        terminal.type("\rfirst line")
        terminal.see("TYPING", "first line")
        terminal.press("S-Enter")
        terminal.type("second line")
        assert "first line\nsecond line" in submit("second line")
        answered("Two lines came.")

        terminal.paste("q $HOME 注文\npasted end")
        assert "q $HOME 注文\npasted end" in submit("pasted end")
        answered("The paste came.")

        terminal.type("SLOW")
        submit("SLOW")
        terminal.see("1 working")
        escape(cli, terminal.press, terminal.see)
        heeler.until_run(run, state="idle", outcome="aborted")
        slow.release()

        terminal.type("LONG")
        submit("LONG")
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
