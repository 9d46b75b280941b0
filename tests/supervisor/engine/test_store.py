"""What the store tells its listeners."""

from contextlib import closing

from heeler.recovery.database import Database
from heeler.supervisor.engine.store import Store


def test_a_wait_that_outlasts_its_pruned_run_names_no_run_to_them(tmp_path):
    with closing(Store(Database(tmp_path / "heeler.db"))) as store:
        heard = []
        store.listeners.append(heard.append)
        store.touch("pruned")
    assert [changes.runs for changes in heard] == [{}]
