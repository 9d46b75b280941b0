"""Kills a supervisor the first time that it reaches each boundary. PYTHONPATH brings it in.

A boundary is the moment before or after a commit to the database, or before a command is started
or a file is renamed or removed. It is known by its call stack, and a commit also by its events.
A test may narrow them to those that match the pattern in its file `boundaries.only`.
"""

import os
import re
import signal
import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path

_LAST_EVENT = "SELECT coalesce(max(seq), 0) FROM journal"
_EFFECTS = {"subprocess.Popen", "os.rename", "os.remove", "os.rmdir", "shutil.rmtree"}
# These change nothing that lasts, so a kill before one is the same as a kill after it.
_READING = re.compile(
    r"git (rev-parse|rev-list|merge-base|merge-tree|commit-tree|log|status|config|var"
    r"|diff\S*|ls-\w+|for-each-ref|symbolic-ref|cat-file)( |$)"
)


def _lay():
    from heeler.recovery import database

    source = str(Path(database.__file__).parents[1])
    packages = tuple(f"{source}/{name}/" for name in ("supervisor", "recovery"))
    log = Path(os.environ["HEELER_HOME"]).with_name("boundaries")
    only = "".join(file.read_text() for file in log.parent.glob("boundaries.only"))
    passed = set(log.read_text().splitlines())

    def trip(what):
        frames = traceback.walk_stack(sys._getframe())
        ours = [(f.f_code, line) for f, line in frames if f.f_code.co_filename.startswith(packages)]
        stack = " ".join(f"{Path(code.co_filename).stem}.{code.co_name}:{n}" for code, n in ours)
        if stack and (boundary := f"{what} in {stack}") not in passed and re.search(only, boundary):
            with log.open("a") as file:
                print(boundary, file=file)
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, arguments):
        if event in _EFFECTS:
            arguments = map(str, arguments[1]) if event == "subprocess.Popen" else []
            words = [word for word in arguments if re.fullmatch("[a-z][a-z-]*", word)][:3]
            if not _READING.search(what := " ".join([event, *words])):
                trip(what)

    original = database.Database._commit
    committed = None

    def commit(self):
        nonlocal committed
        if committed is None:
            with closing(sqlite3.connect(self.path)) as reader:
                (committed,) = reader.execute(_LAST_EVENT).fetchone()
        query = self.connection.execute
        rows = query("SELECT kind, step FROM journal WHERE seq > ?", (committed,))
        events = " ".join(f"{kind}({step or ''})" for kind, step in rows)
        trip(f"before {events}")
        original(self)
        (committed,) = query(_LAST_EVENT).fetchone()
        trip(f"after {events}")

    database.Database._commit = commit
    sys.addaudithook(audit)


if "heeler.supervisor.daemon" in sys.orig_argv:
    _lay()
