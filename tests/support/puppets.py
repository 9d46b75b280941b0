"""A configured agent that does nothing by itself, so that a test can speak for it."""

import json
import re
from pathlib import Path

from heeler.recovery import spool
from heeler.supervisor import startup
from support.repos import commit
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
    # It reads its prompt first, since a puppet counts as started once its transcript exists.
    takes_messages(heeler, "puppet", 'text=$(cat "$2"); printf "%s\\n" "$text" >>"$1"; sleep 999')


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

    @classmethod
    def of(cls, heeler, address, *, after=None):
        """The agent of a step, once that is running as another run than `after`."""

        def running():
            step = heeler("step", "show", address)
            return (
                step["phase"] == "running" and step["run"] != (after and after.id) and step["run"]
            )

        run = heeler.until_run(heeler.until(running, f"{address} to run"), state="working")
        continued = after and after.run["conversation"] == run["conversation"]
        return cls(heeler, run, after.transcript.parents[1].name if continued else None)

    def finish(self, **files):
        """Commit these files, say done and end the turn."""
        if files:
            commit(self.run["worktree"], files)
        done = self("step", "done")
        self.answer()
        return done

    def messages(self):
        """The summaries of the messages that it was sent."""
        return re.findall(r'<plan_message .*summary="(.*)">', self.heard())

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
        self.heeler.until(
            lambda: (now := self.status())["outcome"] and now["turn"] >= turn, "its result"
        )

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
