"""The `shell` agent: the task is an `sh` script, and what it prints is the result."""

from ..system import unattended
from .adapter import Agent, Invocation, Launch


class Shell(Agent):
    name = "shell"
    program = "/bin/sh"
    reads_prose = False

    def invocation(self, launch: Launch) -> Invocation:
        if (opening := launch.run.opening) and opening.visitor:
            said = "`heeler open` is using this worktree, in another terminal."
            return Invocation([self.program, "-c", 'echo "$0"; while sleep 3600; do :; done', said])
        if opening and opening.ssh:
            return Invocation([*opening.ssh])
        if opening:
            # A graphical editor returns at once, and the shell then keeps its folder open.
            editor = launch.environment.get("VISUAL") or launch.environment.get("EDITOR") or "vi"
            shell = launch.environment.get("SHELL") or self.program
            script = f'{editor} "$PWD"\nexec "$0"'
            return Invocation([self.program, "-c", script, shell] if opening.editor else [shell])
        if not launch.run.turn:
            return Invocation([self.program, "-i"])
        # A script has a terminal, which programs take to mean that somebody is watching.
        changes = unattended.variables(launch.environment)
        return Invocation([self.program, str(launch.prompt_file)], changes)
