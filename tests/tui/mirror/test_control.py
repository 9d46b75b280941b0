import asyncio
import os

from hypothesis import given
from hypothesis import strategies as st

from heeler.supervisor.text import only_styles
from heeler.tui.mirror.commands import Pane, frame
from heeler.tui.mirror.control import Control, Parser, Reply
from support.properties import CUTS, cut, made_of, seeded

STREAM = (
    "%session-changed $0 heeler\n"
    "%begin 1 7 1\n%end 1 6 1\n%exit\n\n注文\n%end 1 7 1\n"
    "%begin 1 8 1\nno such pane\n%error 1 8 1\n"
    "%exit\n"
).encode()

PARSED = [
    "%session-changed $0 heeler",
    Reply(True, ["%end 1 6 1", "%exit", "", "注文"]),
    Reply(False, ["no such pane"]),
    "%exit",
]


def test_what_a_pane_shows_is_never_taken_for_the_protocol():
    assert Parser().feed(STREAM) == PARSED


SHOWN = made_of("%begin 1 0 1", "%end 1 0 1", "%error", "%exit", "注", "\r", "\x0c", "\u2028", " ")


@seeded(100)
@given(st.lists(st.builds(Reply, st.booleans(), st.lists(SHOWN, max_size=3)), max_size=4), CUTS)
def test_any_replies_come_back_wherever_reads_end(replies, cuts):
    items, lines, parser = [], [], Parser()
    for number, reply in enumerate(replies, 1):
        ending, notice = "%end" if reply.ok else "%error", f"%window-add @{number}"
        lines += [f"%begin 1 {number} 1", *reply.lines, f"{ending} 1 {number} 1", notice]
        items += [reply, notice]
    reads = cut("\n".join([*lines, ""]).encode(), cuts)
    assert [item for read in reads for item in parser.feed(read)] == items


@seeded(50)
@given(st.lists(st.binary(max_size=3) | st.sampled_from(STREAM.splitlines(True))), CUTS)
def test_any_bytes_read_the_same_wherever_reads_end(pieces, cuts):
    stream, parser = b"".join(pieces), Parser()
    assert [item for read in cut(stream, cuts) for item in parser.feed(read)] == Parser().feed(
        stream
    )


def test_a_host_that_floods_is_hung_up_on():
    async def story():
        control = Control(trusted=False)
        flood = "echo %session-changed; read line; echo %begin 1; exec cat /dev/zero"
        assert await control.open(["sh", "-c", flood], os.environ)
        async with asyncio.timeout(60):
            assert await control.request(["list-panes"]) is None
        assert not control.connected

    asyncio.run(story())


def test_whatever_a_host_says_of_a_pane_makes_a_bounded_frame_or_none():
    pane, screen = Pane("%0", "tag", "box"), Reply(True, ["x" * 10**5] * 10**4)
    for status in ("tag", "1 2 tag", "² " * 9 + "tag", f"{'9' * 5000} " * 9 + "tag"):
        assert frame(pane, Reply(True, [status]), screen) is None
    shown = frame(pane, Reply(True, ["80 24 0 999999 1 0 0 0 1 tag"]), screen)
    assert 0 < sum(map(len, shown.lines)) <= 2**18
    assert shown.cursor is None
    assert only_styles("\x1b[31ma\x1b]52;c;eA==\a\x1b[2Jb\x9b\n") == "\x1b[31mab\ufffd\n"
