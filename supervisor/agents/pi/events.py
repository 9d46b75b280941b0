"""Turns what the extension says into signals, most of which it calls by their own names."""

import msgspec

from ...model.signals import Blocked, Left, Ready, Signal
from .. import waiting_hooks
from ..events import Event
from .allowances import with_limits


def hear(event: Event) -> Signal:
    data = event.data
    conversation = data["conversation"]
    match data["do"]:
        case "arrive":
            given = data.get("channel", data)
            channel = {key: given[key] for key in ("socket", "aborts") if key in given}
            event.renew(conversation, data.get("transcript"), channel)
            return Ready(conversation=conversation, transcript=data.get("transcript"))
        case "leave":
            event.leave(conversation)
            return Left(conversation=conversation)
        case "permission":
            request = waiting_hooks.request_of(event, data["tool"], data["input"])
            return Blocked(conversation=conversation, reason=data["reason"], permission=request)
        case name:
            signal = msgspec.convert({**data, "signal": name}, Signal)
            return with_limits(signal, data.get("response") or {}, event.at)
