"""Lists the alerts, and dismisses those that the operator has seen."""

from ...api import operations, views
from ..calls import Call


async def listing(call: Call, asked: operations.Alerts) -> views.AlertList:
    alerts = call.engine.alerts
    if asked.clear:
        # One may come to light as a more urgent one goes.
        while news := {each.id for each in alerts.current() if each.news}:
            alerts.dismiss(news)
    alerts.save()
    if not (asked.count or call.caller.is_agent):
        alerts.note_printed({each.run for each in alerts.current() if each.run and each.permission})
    return views.AlertList(alerts=[views.AlertView.of(each) for each in alerts.current()])


async def dismiss(call: Call, asked: operations.Dismiss) -> views.Acknowledged:
    call.engine.alerts.dismiss(set(asked.ids))
    return views.Acknowledged()
