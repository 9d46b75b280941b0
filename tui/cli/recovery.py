"""The commands on residue that do more than show the supervisor's answer."""

import msgspec

from ...recovery.errors import Exit
from ...supervisor.api import operations
from .console import Console, print_json


def recover(console: Console, asked: operations.Recover) -> int:
    answer = console.client.call(asked)
    if not console.as_json:
        return console.show(answer.cleaned or answer)
    cleaned = msgspec.to_builtins(answer.cleaned) if answer.cleaned else {}
    print_json({**cleaned, "residue": answer.residue})
    return Exit.OK


def revive(console: Console, asked: operations.Revive) -> int:
    answer = console.client.call(asked)
    if asked.run:
        return console.show(answer.runs[0])
    if answer.runs or console.as_json:
        console.show(answer)
    else:
        console.warn(answer)
        console.say("Nothing was revived. `heeler recover` lists what is left.")
    return Exit.FAILED if answer.warnings else Exit.OK
