"""An agent's side of `heeler mcp`, spoken by hand so that it shares no code with the server."""

import itertools
import json

import psutil

from heeler.supervisor.daemon.tool_server import awaited
from support.waiting import until


def until_awaited(heeler, run):
    """Until the call that started this subagent has only its result left to wait for."""
    until(awaited(heeler.home, run).exists, f"a wait for {run}")


def is_tool_server(process):
    try:
        return "heeler.supervisor.api.mcp" in process.cmdline()
    except psutil.Error:
        return False


class Tools:
    """Use it in a `with`. With `run`, it is that run's relay."""

    def __init__(self, heeler, run=None, env=None, cwd=None):
        variables = {"HEELER_RUN": run and run["id"], **(env or {})}
        self.process = heeler.spawn("mcp", env=variables, cwd=cwd)
        self._ids = itertools.count()
        self._answers = {}
        client = {"name": "test", "version": "1"}
        self.answer(
            self._ask(
                "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
            )
        )
        self._write(method="notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)

    def offered(self):
        return {tool["name"]: tool for tool in self.answer(self._ask("tools/list"))["tools"]}

    def ping(self):
        return self.answer(self._ask("ping"))

    def begin(self, tool, **arguments):
        return self._ask("tools/call", name=tool, arguments=arguments)

    def finish(self, call, *, error=False):
        answer = self.answer(call)
        assert answer.get("isError", False) == error, answer
        return json.loads(answer["content"][0]["text"])

    def cancel(self, call):
        self._write(method="notifications/cancelled", params={"requestId": call})

    def __call__(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def error(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments), error=True)["error"]

    def answer(self, call):
        while call not in self._answers:
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            message = json.loads(line)
            self._answers[message.get("id")] = message
        return self._answers[call]["result"]

    def _ask(self, method, **params):
        self._write(id=(call := next(self._ids)), method=method, params=params)
        return call

    def _write(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
