"""Answers the extension's questions: one request on standard input, one answer out."""

import json
import os
import subprocess
import sys

from .. import hooks
from ..in_process import questions


def main() -> object:
    request = json.loads(given := sys.stdin.buffer.read())
    match request["do"]:
        case "socket" | "catalog":
            return questions.answer("pi", request)
        case _:
            # An older extension, or an older loader's, sends its events here too.
            command = hooks.script("pi", request.get("run") or "")
            environment = {**os.environ, "HEELER_AGENT_PID": str(os.getppid())}
            subprocess.run(command, input=given, env=environment, check=True)
            return None


if __name__ == "__main__":
    print(json.dumps(main()))
