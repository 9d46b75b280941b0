"""A configured agent that does nothing by itself, so that a test can speak for it."""

import json
import re
from pathlib import Path

from heeler.recovery import spool
from heeler.supervisor import startup
from support.waiting import until

_TRANSCRIPT = "{conversation_folder}/transcript"
_TAKE = 'test ! -e "$2.deaf" || { echo deaf; exit 1; }; { cat "$1"; echo; } >>"$2"'


def takes_messages(heeler, name, script):
    """Configure an agent that is an `sh` script, with its transcript as $1 and its prompt as $2."""
    heeler.configure(
        f'''[agents.{name}]
        command = {json.dumps(["sh", "-c", script, "-", _TRANSCRIPT, "{prompt_file}"])}
        send = {json.dumps(["sh", "-c", _TAKE, "-", "{message_file}", _TRANSCRIPT])}
        transcript = "{_TRANSCRIPT}"
        '''
    )


def install(heeler):
    heeler.configure('default_agent = "puppet"')
    takes_messages(heeler, "puppet", '{ cat "$2"; echo; } >>"$1"; sleep 999')


class Puppet:
    def __init__(self, heeler, run, first=None):
        self.heeler, self.id, self.run = heeler, run["id"], run
        self.transcript = heeler.home.run_folder(first or self.id) / "conversation/transcript"
        self.deaf = Path(f"{self.transcript}.deaf")
        """While this file exists, it refuses messages."""
        until(self.transcript.exists, "the puppet to start")

    @classmethod
    def start(cls, heeler, *arguments, task="Begin."):
        return cls(heeler, heeler("start", *arguments, task))

    def __call__(self, *arguments, **options):
        """A command that it runs."""
        return self.heeler(*arguments, env={"HEELER_RUN": self.id}, **options)

    def signal(self, name, **fields):
        """As a hook would, but it starts no supervisor."""
        spool.post(self.heeler.home, self.id, {"signal": name, **fields})
        if connection := startup.connect(self.heeler.home):
            connection.close()

    def answer(self, text="Done.", outcome="ok"):
        turn = max(self.status()["turn"], 1)
        self.signal("result", text=text, outcome=outcome)
        until(lambda: (now := self.status())["outcome"] and now["turn"] >= turn, "its result")

    def status(self):
        return self.heeler("status", self.id)

    def until(self, **wanted):
        return self.heeler.until_run(self.id, **wanted)

    def heard(self):
        return self.transcript.read_text()

    def hear(self, text):
        until(lambda: text in self.heard(), lambda: f"{text!r} in {self.heard()}")

    def note(self, tool_answer):
        """Record what a tool answered, as an agent does."""
        with self.transcript.open("a") as file:
            print(json.dumps(tool_answer), file=file)

    def results(self):
        """The bodies of the results that it was sent."""
        return re.findall(r"<subagent_result .*?>\n(.*?)\n</subagent_result>", self.heard(), re.S)
