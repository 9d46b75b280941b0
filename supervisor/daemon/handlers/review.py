"""Operations that show changes and time, and that keep and send comments."""

from ....recovery.errors import BadInput
from ...api import operations, views
from ...review import changes, comments, comparison, looks, timeline
from .. import lookup
from ..calls import Call
from . import messages, runs


async def ranges_of(call: Call, asked: operations.Changes) -> list[changes.Range]:
    store, git = call.store, call.git()
    if asked.step:
        return await changes.of_step(store, git, lookup.step(call, asked.step))
    if asked.plan:
        return await changes.of_plan(store, git, lookup.plan(call, asked.plan))
    run = lookup.run(call, asked.run or "")
    if reviewed := store.find_step(run.reviews or ""):
        return await changes.of_step(store, git, reviewed)
    return [await changes.of_run(store, git, run)]


async def compare(call: Call, asked: operations.Compare) -> views.Comparison:
    names = [name for name in (asked.first, asked.second) if name is not None]
    return await comparison.compare(call.store, call.git(), lookup.step(call, asked.step), names)


async def read_changes(call: Call, asked: operations.Changes) -> views.ChangesView:
    if asked.step and (step := lookup.step(call, asked.step)).spec.kind == "gate":
        looks.note(call.store, step)
    ranges = [
        await changes.as_it_stands(call.engine, each) for each in await ranges_of(call, asked)
    ]
    return views.ChangesView(
        files=await changes.read_patches(ranges),
        live=any(each.end is None or each.away for each in ranges),
        warnings=tuple(warning for each in ranges for warning in each.warnings),
    )


async def read_timeline(call: Call, asked: operations.Timeline) -> views.TimelineView:
    store = call.store
    if not asked.plan:
        run = lookup.run(call, asked.run or "")
        rows = {run.name: timeline.of_run(store.journal.read(run=run.id))}
    else:
        rows = timeline.since_created(store, lookup.plan(call, asked.plan))
    return views.TimelineView(rows=rows)


async def keep_comments(call: Call, asked: operations.Comments) -> views.CommentList:
    if new := asked.keep:
        if not new.text.strip():
            raise BadInput("usage", "The comment is empty.")
        call.check_size("The comment", new.text.encode())
        (lookup.step if "/" in new.to else lookup.run)(call, new.to)
    if new or asked.drop:
        comments.change(call.engine, filter(None, [asked.drop]), [new] if new else [])
    return views.CommentList(comments=comments.unsent(call.engine))


async def send_comments(call: Call, asked: operations.SendComments) -> views.CommentsSent:
    """A comment is forgotten only once it has gone, so a refusal loses none."""
    due = [each for each in comments.unsent(call.engine) if each.id in asked.ids]
    reopened, warnings = {}, []
    for to in dict.fromkeys(each.to for each in due):
        theirs = [each for each in due if each.to == to]
        text = comments.message(theirs, asked.remark)
        if step := call.store.find_step(to):
            looks.note_after(call.store, step)
            message = operations.MessageSend(step=to, text=text)
            sent = await messages.send(call, message, refreshes=True)
            reopened[step.name] = sent.reopened
            warnings += sent.warnings
        else:
            run = call.store.latest(call.store.runs[to])
            await runs.send(call, operations.Send(run.id, text))
            reopened[run.name] = False
        comments.change(call.engine, [each.id for each in theirs])
    left = comments.unsent(call.engine)
    return views.CommentsSent(comments=left, reopened=reopened, warnings=tuple(warnings))
