"""Kills a supervisor the first time that it reaches each boundary. PYTHONPATH brings it in.

A boundary is the moment before or after a commit to the database, or before a command is started
or a file is renamed or removed. It is known by its call stack, and a commit also by its events.
"""

import os
import signal
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

_EFFECTS = {"subprocess.Popen", "os.rename", "os.remove", "os.rmdir", "shutil.rmtree"}


def _lay():
    from heeler.recovery import database

    source = str(Path(database.__file__).parents[1])
    packages = tuple(f"{source}/{name}/" for name in ("supervisor", "recovery"))
    log = Path(os.environ["HEELER_HOME"]).with_name("boundaries")
    passed = set(log.read_text().splitlines())

    def trip(what):
        frames = traceback.walk_stack(sys._getframe())
        ours = [(f.f_code, line) for f, line in frames if f.f_code.co_filename.startswith(packages)]
        stack = " ".join(f"{Path(code.co_filename).stem}.{code.co_name}:{n}" for code, n in ours)
        if stack and (boundary := f"{what} in {stack}") not in passed:
            with log.open("a") as file:
                print(boundary, file=file)
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, arguments):
        if event in _EFFECTS:
            words = map(str, arguments[1]) if event == "subprocess.Popen" else []
            trip(
                " ".join([event, *[word for word in words if word.replace("-", "").isalpha()][:4]])
            )

    original = database.Database.transaction

    @contextmanager
    def transaction(self):
        query = self.connection.execute
        (last,) = query("SELECT coalesce(max(seq), 0) FROM journal").fetchone()
        with original(self):
            yield
            rows = query("SELECT kind, step FROM journal WHERE seq > ?", (last,))
            events = " ".join(f"{kind}({step or ''})" for kind, step in rows)
            trip(f"before {events}")
        trip(f"after {events}")

    database.Database.transaction = transaction
    sys.addaudithook(audit)


if "heeler.supervisor.daemon" in sys.orig_argv:
    _lay()
