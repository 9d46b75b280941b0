"""The commands on runs: start, wait, read, attach, report, recover and revive."""

import os
import time
from contextlib import suppress
from itertools import chain

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from ....recovery import reserve
from ....recovery.errors import BadInput, Exit, HeelerError
from ....supervisor.api import operations, views
from ....supervisor.api.parts import parts, result_pieces
from ....supervisor.model.allowances import LONGEST_WAIT
from ....supervisor.model.hosts import LOCAL
from ....supervisor.model.runs import Outcome
from ....supervisor.model.spending import MOST_TOKENS
from ....supervisor.peers import SupervisorSilent
from ...hosts import route
from ..console import Console, print_error
from . import plans


def adopt(console: Console, asked: operations.Adopt) -> int:
    return console.show(console.client.call(asked)) if asked.id is None else start(console, asked)


def start(
    console: Console, asked: operations.Start | operations.Send | operations.Fork | operations.Adopt
) -> int:
    if asked.timeout is not None and not asked.wait:
        raise BadInput("usage", "--timeout needs --wait.")
    began = time.monotonic()
    if isinstance(asked, operations.Start) and asked.candidates is not None:
        plan = console.client.call(operations.StartCandidates(asked))
        return plans.after_starting(console, plan, asked.wait, asked.timeout)
    if isinstance(asked, operations.Adopt):
        run = console.client.call(asked, console.progress).adopted
        assert run
    else:
        run = console.client.call(asked, console.progress)
    if not asked.wait:
        return console.show(run)
    console.warn(run)
    left = asked.timeout and max(0, asked.timeout - int(time.monotonic() - began))
    return wait(console, operations.Wait(run=run.id, timeout=left), asked.timeout)


def wait(console: Console, asked: operations.Wait, in_all: float | None = None) -> int:
    """`in_all` is the command's time-out, if starting the run has used some of it."""
    try:
        run = console.client.call(asked)
    except HeelerError as error:
        if error.exit is not Exit.TIMED_OUT or isinstance(error, SupervisorSilent):
            raise
        if in_all:
            error.message = f"{asked.run} has no result after {in_all:g} s."
        return print_error(error, console.as_json, _whole(console, _one(console, asked.run)))
    console.show(run)
    return Exit.OK if run.outcome is Outcome.OK else Exit.FAILED


def _one(console: Console, run: str) -> views.RunView:
    return console.client.call(operations.Status(run=run)).runs[0]


def _whole(console: Console, run: views.RunView) -> views.RunView:
    if run.cut is not True or not console.as_json:
        return run
    return replace(run, result="".join(result_pieces(console.client, run.id, run.turn)), cut=UNSET)


def status(console: Console, asked: operations.Status) -> int:
    return console.show(_one(console, asked.run) if asked.run else console.client.call(asked))


def result(console: Console, asked: operations.Result) -> int:
    answer = console.long.marked(console.client.call(asked), lambda: console.client)
    return console.show_exactly(answer, answer.result or "")


def peek(console: Console, asked: operations.Peek) -> int:
    first = next(rest := parts(console.client, asked))
    if asked.color and not (console.as_json or asked.history):
        print(f"{first.screen}\x1b[0m")  # tmux wrote these escapes, not the agent.
        return Exit.OK
    screen = console.long.mark(part.screen for part in chain([first], rest))
    return console.show_exactly(replace(first, screen=screen), screen)


def diff(console: Console, asked: operations.Diff) -> int:
    first = next(rest := parts(console.client, asked))
    patch = console.long.mark(part.diff for part in chain([first], rest))
    return console.show_exactly(replace(first, diff=patch), patch)


def attach(console: Console, asked: operations.Attach) -> int:
    from ....supervisor.system.attach import attach, attach_over

    run = _one(console, asked.run)
    if not (run.window and run.state.live):
        instead = f"`heeler peek {run.id}` shows its last screen."
        raise HeelerError("no_pane", f"{run.id} is {run.state} and has no pane.", instead)
    console.need_terminal(f"`heeler peek {run.id}` prints its screen.")
    if run.host == LOCAL:
        attach(console.home.tmux_socket, run.window)
    else:
        host = console.client.call(operations.FindHost(run.host))
        attach_over(route(console.home.sockets, host), host.tmux_socket or "", run.window)
    return console.show(_one(console, run.id)) if console.as_json else Exit.OK


def report(console: Console, asked: operations.Report) -> int:
    from ....supervisor.agents.hooks import report

    run = os.environ.get("HEELER_RUN", "")
    if not (run.isalnum() and console.home.run_folder(run).is_dir()):
        raise BadInput("no_run", "`heeler report` works only inside a run's pane.")
    totals, news = _totals(asked), 3 - [asked.state, asked.result, asked.result_file].count(None)
    if news > 1 or not (news or totals):
        either = "Give one of --state, --result and --result-file."
        raise BadInput("usage", either, "--tokens and --usd may go with that, or alone.")
    resets = _reset(asked)
    if asked.state == "limited":
        said = _as_text(os.fsencode(asked.note or "Its usage limit is reached."))
        signal = {"signal": "result", "text": said, "outcome": Outcome.FAILED}
        signal |= {"limited": True, "resets": resets}
    elif asked.state:
        name = "ready" if asked.state == "idle" else asked.state
        signal = {"signal": name, "reason": _as_text(os.fsencode(asked.note or ""))}
    elif not news:
        signal = {"signal": "spent"}
    else:
        data = asked.result_file.data if asked.result_file else os.fsencode(asked.result or "")
        outcome = Outcome.FAILED if asked.failed else Outcome.OK
        signal = {"signal": "result", "text": _as_text(data), "outcome": outcome}
    reserve.lend(console.home, len(signal.get("text", "")))
    report(console.home, run, signal | totals)
    return console.show(views.Acknowledged())


def _totals(asked: operations.Report) -> dict[str, object]:
    if not 0 <= (asked.tokens or 0) <= MOST_TOKENS:
        raise BadInput("usage", f"--tokens needs a number from 0 to {MOST_TOKENS:,}.")
    if asked.tokens is None and asked.usd is None:
        return {}
    return {"reported": {"input_tokens": asked.tokens or 0, "cost": asked.usd}}


def _reset(asked: operations.Report) -> float | None:
    if asked.until is None:
        return None
    if asked.state != "limited":
        raise BadInput("usage", "--until needs --state limited.")
    with suppress(ValueError):
        if 0 <= (resets := float(asked.until)) < time.time() + LONGEST_WAIT.total_seconds():
            return resets
    raise BadInput("usage", "--until must be in seconds since 1970, and at most a year away.")


def _as_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def recover(console: Console, asked: operations.Recover) -> int:
    answer = console.client.call(asked)
    if not console.as_json:
        return console.show(answer.cleaned or answer)
    run = answer.cleaned and console.long.marked(answer.cleaned, lambda: console.client)
    console.show_json({**(msgspec.to_builtins(run) if run else {}), "residue": answer.residue})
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
