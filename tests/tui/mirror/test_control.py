import random

from heeler.tui.mirror.control import Parser, Reply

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


def test_any_replies_come_back_wherever_reads_end():
    rng = random.Random(2)
    pieces = ["%begin 1 0 1", "%end 1 0 1", "%error", "%exit", "注", "\r", "\x0c", "\u2028", " "]
    for _ in range(500):
        items, lines = [], []
        for number in range(1, 6):
            shown = ["".join(rng.choices(pieces, k=rng.randint(0, 2))) for _ in range(number - 1)]
            reply, notice = Reply(rng.random() < 0.5, shown), f"%window-add @{number}"
            ending = "%end" if reply.ok else "%error"
            lines += [f"%begin 1 {number} 1", *shown, f"{ending} 1 {number} 1", notice]
            items += [reply, notice]
        stream, parser = "\n".join([*lines, ""]).encode(), Parser()
        cuts = sorted(rng.sample(range(len(stream)), 30))
        reads = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert [item for read in reads for item in parser.feed(read)] == items
