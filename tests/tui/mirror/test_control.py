from hypothesis import given
from hypothesis import strategies as st

from heeler.tui.mirror.control import Parser, Reply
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
