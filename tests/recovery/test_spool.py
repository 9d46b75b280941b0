import json

import pytest

from heeler.recovery import spool
from heeler.recovery.home import Home


def test_a_long_text_is_read_whole_wherever_its_pieces_end(tmp_path, monkeypatch):
    home, text = Home.at(tmp_path), 'a "text": "\\u0041\\\n\0犬🐕🐕\\' * 9
    for size in range(50, 70):
        monkeypatch.setattr(spool, "_PIECE", size)
        spool.post(home, "r1", {"signal": "result", "text": text})
        [file] = spool.pending(home)
        assert json.loads(file.read_text()) == {"signal": "result", "text": text}
        data, whole = spool.read(file)
        with whole:
            whole.seek(0)
            assert whole.read().decode() == text
        assert text.startswith(json.loads(data)["text"])
        file.write_bytes(file.read_bytes()[:-size])
        with pytest.raises(ValueError, match="does not end"):
            spool.read(file)
        file.unlink()
