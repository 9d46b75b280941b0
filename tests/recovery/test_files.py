"""Files that are written whole."""

from concurrent.futures import ThreadPoolExecutor

from heeler.recovery.files import write_whole, written_whole


def test_two_threads_may_write_one_file_at_once(tmp_path):
    with written_whole(file := tmp_path / "file") as slow, ThreadPoolExecutor() as other:
        slow.write(b"slow")
        other.submit(write_whole, file, b"the quick one").result()
        assert file.read_bytes() == b"the quick one"
    assert (file.read_bytes(), [*tmp_path.iterdir()]) == (b"slow", [file])
