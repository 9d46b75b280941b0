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


def test_it_does_not_matter_where_reads_end():
    rng = random.Random(2)
    for _ in range(200):
        cuts = sorted(rng.sample(range(len(STREAM)), 12))
        parser = Parser()
        reads = [STREAM[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert [item for read in reads for item in parser.feed(read)] == PARSED
