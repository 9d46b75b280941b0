"""A transcript is read from its end, and only as far back as it is new."""

import io
import json
import random

from msgspec import Struct

from heeler.supervisor.agents import json_lines


class Entry(Struct):
    number: int
    marked: bool = False


def line(number, **more):
    return json.dumps({"number": number, **more}) + "\n"


def test_lines_come_whole_and_backwards_wherever_the_blocks_end(monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK", 7)
    rng = random.Random(1)
    for _ in range(200):
        data = bytes(rng.choices(b"ab\n", weights=(5, 5, 1), k=rng.randrange(60)))
        start = rng.randint(0, len(data))
        found = json_lines.lines_from_the_end(io.BytesIO(data), start, len(data))
        assert list(found) == data[start:].split(b"\n")[::-1]


def test_each_line_is_looked_at_once_as_a_transcript_grows_or_is_replaced(tmp_path):
    file, seen = tmp_path / "transcript.jsonl", []

    def wanted(entry):
        seen.append(entry.number)
        return entry.marked

    def after(text):
        with file.open("a") as opened:
            opened.write(text)
        seen.clear()
        found = json_lines.latest(file, Entry, wanted)
        return found and found.number, seen

    assert json_lines.latest(file, Entry, wanted) is None
    assert after(line(1) + line(2, marked=True) + "not JSON\n" + line(3)) == (2, [3, 2])
    assert after("") == (2, [])
    long = line(5, marked=True, text="x" * 200_000)
    assert after(line(4) + long[:-9]) == (2, [4])
    assert after(long[-9:] + line(6)) == (5, [6, 5])

    file.write_text(line(7, text="y" * 300_000))
    assert after("") == (None, [7])
    file.write_text(line(8, marked=True))
    assert after("") == (8, [8])
