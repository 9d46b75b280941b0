"""The `shell` agent: the task is an `sh` script, and what it prints is the result."""

from .adapter import Agent, Invocation, Launch


class Shell(Agent):
    name = "shell"
    program = "/bin/sh"
    reads_prose = False

    def invocation(self, launch: Launch) -> Invocation:
        if not launch.run.turn:
            return Invocation([self.program, "-i"])
        # A script has a terminal, so a long `git log` would wait in a pager that nobody watches.
        return Invocation([self.program, str(launch.prompt_file)], {"GIT_PAGER": "cat"})
