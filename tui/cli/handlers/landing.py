"""The commands that land work, check a plan against git, and accept a repository's set-up."""

from ....recovery.errors import Exit
from ....supervisor.api import operations, views
from ....supervisor.text import listed, plural
from ..console import Console
from .plans import confirmed


def _show(console: Console, view: views.View, lines: list[str]) -> Exit:
    if console.as_json:
        return console.show(view)
    console.warn(view)
    console.say("\n".join(lines))
    return Exit.OK


def land(console: Console, asked: operations.PlanLand | operations.Land) -> int:
    landed = console.client.call(asked, console.progress)
    lines = []
    for landing in landed.landings:
        where = landing.into + (f" of {landing.repo}" if len(landed.landings) > 1 else "")
        if landing.merged:
            lines.append(f"{landed.name} has landed in {where} already, through {landing.url}")
        elif landing.url:
            lines.append(f"The pull request for {where} is {landing.url}")
        elif landed.changed:
            lines.append(f"Landed {landed.name} in {where}, now at {landing.commit[:10]}.")
        else:
            lines.append(f"{landed.name} has landed in {where} already.")
    lines = lines or [f"{landed.name} has no commits to land."]
    if landed.verdict == "tested":
        lines.append(f"It passed {plural(len(landed.evidence), 'check')} as a whole.")
    elif landed.verdict:
        why = "you gave --no-verify" if asked.no_verify else "no check covers it as a whole"
        untested = [each.repo for each in landed.landings if not each.tested]
        where = f" in {listed(untested)}" if len(untested) < len(landed.landings) else ""
        lines.append(f"It is untested{where}: {why}.")
    if landed.pull_request and landed.pull_request.following:
        lines.append("Heeler follows it: review comments and failed checks go to the agents.")
    left = [f"Left out: {listed(list(landed.left))}."] if landed.left else []
    return _show(console, landed, lines + left)


def check(console: Console, asked: operations.PlanCheck) -> int:
    found = console.client.call(asked)
    lines = [f"{each.step} is closed, and has no commit." for each in found.closed_without_commits]
    for each in found.uncounted:
        commits = listed([commit[:10] for commit in each.commits], 5)
        lines.append(f"{each.step} is not closed, and has commits: {commits}.")
    verdict = (
        f"{found.plan} agrees with git."
        if found.checkable
        else "Nothing can be checked: no commit was made in a step's run, "
        f"or has the trailer `Heeler-Step: {found.plan}/STEP`."
    )
    _show(console, found, lines or [verdict])
    return Exit.FAILED if lines else Exit.OK


def gc(console: Console, asked: operations.Gc) -> int:
    answer = confirmed(console, asked)
    if asked.older_than is not None:
        runs, plans = plural(len(answer.runs), "run"), plural(len(answer.plans), "plan")
        removed = f"Removed {runs} and {plans}." if answer.runs or answer.plans else None
        kept = [f"Kept {name}: {reason}." for name, reason in answer.kept.items()]
        return _show(console, answer, [*kept, removed or "There is nothing of that age to remove."])
    if not asked.branches:
        return console.show(answer)
    lines = [f"Deleted {name} (was {tip[:10]})." for name, tip in answer.branches.items()]
    none = "There is no landed branch to delete. One that is checked out or still needed stays."
    return _show(console, answer, lines or [none])


def init(console: Console, asked: operations.Init) -> int:
    proposal = console.client.call(asked)
    if console.as_json:
        return console.show(proposal)
    console.say(proposal.content)
    console.warn(proposal)
    if not (proposal.written or proposal.exists) and console.can_ask:
        console.confirm(f"Write this to {proposal.file}?")
        proposal = console.client.call(operations.Init(yes=True))
    unwritten = f"{proposal.file} exists already." if proposal.exists else "Nothing was written."
    console.say(f"{f'Wrote {proposal.file}.' if proposal.written else unwritten} {proposal.next}")
    return Exit.OK


def trust(console: Console, asked: operations.Trust) -> int:
    trusted = console.client.call(asked)
    parts = {"copy": trusted.copy, "setup": trusted.setup, "teardown": trusted.teardown}
    parts |= {"verify": trusted.verify, **trusted.sandbox}
    lines = [f"  {key:<8}  {entry}" for key, entries in parts.items() for entry in entries]
    return _show(console, trusted, [f"Trusted {trusted.file}, until it changes.", *lines])
