"""Any program from the configuration. It talks back with `heeler report` and `heeler step`."""

import os.path
import re

from ..config import AgentConfig
from .adapter import Agent, Invocation, Launch


class Configured(Agent):
    def __init__(self, name: str, config: AgentConfig) -> None:
        self.name = name
        self.program = os.path.expanduser(config.command[0])  # noqa: PTH111 (Path drops a "./")
        self._arguments = config.command[1:]

    def invocation(self, launch: Launch) -> Invocation:
        values = {"prompt_file": str(launch.prompt_file), "model": launch.run.model or ""}
        arguments = [
            re.sub(r"\{(prompt_file|model)\}", lambda found: values[found[1]], word)
            for word in self._arguments
        ]
        return Invocation([self.program, *arguments, *launch.profile.args])
