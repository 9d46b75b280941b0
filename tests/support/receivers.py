"""Receivers of alerts that keep what they are sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.waiting import until


class Desktop:
    """The `[notify]` command. Each line is `$DESK|kind|title|message|next`."""

    def __init__(self, heeler, then="", more=""):
        self._file = heeler.folder / "notified"
        self._file.touch()
        script = f"""printf '%s|%s|%s|%s|%s\\n' "$DESK" "$@" >>{self._file}; {then}"""
        command = ["sh", "-c", script, "-", "{kind}", "{title}", "{message}", "{next}"]
        heeler.configure(f"[notify]\ncommand = {json.dumps(command)}\n{more}")

    @property
    def lines(self):
        return self._file.read_text().splitlines()

    def hear(self, text):
        until(lambda: text in "\n".join(self.lines), lambda: f"{text!r} in {self.lines}")


class Phone(ThreadingHTTPServer):
    """A service on loopback for Apprise. It refuses a path that has `broken` in it."""

    def __init__(self):
        self.taken = taken = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if not (broken := "broken" in self.path):
                    taken.append((sent["title"], sent["message"]))
                self.send_response(500 if broken else 200)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
