"""The text of alerts, the doctor's findings, hosts, residue, the trash, conversations and blame."""

import os
from textwrap import indent

from ....supervisor.api import views
from ....supervisor.display.tables import elapsed, labelled, table
from ....supervisor.text import listed, plural


def alerts(view: views.AlertList) -> str:
    def block(alert: views.AlertView) -> str:
        lines = "\n".join(filter(None, [alert.message, alert.next]))
        return (
            f"{alert.kind}  {alert.title}  {alert.repo or ''}".rstrip() + f"\n{indent(lines, '  ')}"
        )

    return "\n\n".join(map(block, view.alerts)) or "Nothing needs you."


def answered(view: views.Answered) -> str:
    return f"{view.permission.question}\n{'Allowed' if view.decision == 'allow' else 'Denied'}."


def doctor(view: views.DoctorView) -> str:
    rows = [
        (_mark(check), check.name, " ".join(filter(None, [check.detail, check.next])))
        for check in view.checks
    ]
    return "\n".join(table(rows))


def hosts(view: views.HostList) -> str:
    def row(host: views.HostView) -> tuple[str, ...]:
        state = "reachable" if host.reachable else f"silent {elapsed(host.silent_since, None)}"
        lists = ", ".join(host.labels), ", ".join(host.agents)
        return host.name, state, host.version or "", f"{host.working}/{host.places}", *lists

    if not view.hosts:
        return "There are no hosts. `[hosts.NAME]` in the configuration adds one."
    lines = table(
        [("HOST", "STATE", "VERSION", "WORKING", "LABELS", "AGENTS"), *map(row, view.hosts)]
    )
    return "\n\n".join(["\n".join(lines), *(host.trouble for host in view.hosts if host.trouble)])


def given_up(view: views.GivenUp) -> str:
    lines = [f"Gave up the host {view.host}."]
    lines += [f"Its runs are retained: {listed(view.runs)}."] if view.runs else []
    lines += [f"These steps start again elsewhere: {listed(view.retried)}."] if view.retried else []
    return "\n".join(lines)


def recovery(view: views.RecoveryView) -> str:
    def block(residue: views.Residue) -> str:
        head = "  ".join(filter(None, [residue.run, residue.step or residue.name, residue.kind]))
        lines = [residue.reason, *(f"- {fact}" for fact in residue.evidence), residue.next]
        return "\n  ".join([head, *lines])

    return "\n\n".join(map(block, view.residue)) or "Nothing needs recovering."


def trash(view: views.TrashList) -> str:
    rows = [
        (entry.run, f"{entry.expires.astimezone():%Y-%m-%d}", _contents(entry, 5))
        for entry in view.trash
    ]
    emptied = [f"Emptied the trash of {', '.join(view.emptied)}."] if view.emptied else []
    if not rows:
        return "\n".join([*emptied, "The trash is empty."])
    advice = "`heeler trash restore RUN` puts files back, and `heeler gc --all` deletes them all."
    return "\n".join([*emptied, *table([("RUN", "KEPT UNTIL", "FILES"), *rows]), "", advice])


def restored(view: views.Restored) -> str:
    branch = f", on the branch {view.branch}" if view.branch else ""
    return f"Restored {_contents(view, 10) or 'it'} to {view.path}{branch}"


def _contents(view: views.TrashEntry | views.Restored, most: int) -> str:
    commits = plural(len(view.commits), "commit") if view.commits else None
    return " and ".join(filter(None, [commits, listed(view.files, most)]))


def conversations(view: views.Conversations) -> str:
    if not view.conversations:
        return "No agent has had a conversation here outside Heeler."
    rows = [
        (
            each.id,
            each.agent,
            f"{elapsed(each.updated, None)} ago",
            each.run or "open" * each.open,
            os.path.relpath(each.cwd),
            each.title if len(each.title) <= 60 else f"{each.title[:59]}…",
        )
        for each in view.conversations
    ]
    lines = table([("ID", "AGENT", "UPDATED", "", "FOLDER", "TITLE"), *rows])
    return "\n".join([*lines, "", "Continue one with `heeler adopt ID`, or `heeler fork ID`."])


def blamed(view: views.Blamed) -> str:
    commit = view.commit and view.commit[:10] + (f", here as {view.via[:10]}" if view.via else "")
    facts = [("run", view.step and view.run), ("commit", commit), ("summary", view.summary)]
    return f"{view.verdict}\n{indent(labelled(facts), '  ')}"


def _mark(check: views.Check) -> str:
    if not check.ok:
        return "✗"
    if check.absent:
        return "-"
    return "!" if check.next else "✓"
