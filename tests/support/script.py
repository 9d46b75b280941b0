"""What the mock model says in a story: the latest cue in a prompt picks the scene."""

from support.model import Say


class Script:
    """A `respond` function. A scene gives one reply after another, as long as they call tools.

    A reply may be a function of the request. With no scene, or at its end, the model says "ok".
    """

    def __init__(self):
        self._scenes = {}

    def on(self, cue, *replies):
        self._scenes[cue] = replies

    def __call__(self, request):
        calls = 0
        for message in reversed(request.messages):
            if message.role == "assistant" and not message.calls:
                break
            calls += len(message.calls)
            cues = [cue for cue in list(self._scenes) if cue in message.text]
            if message.role == "user" and cues:
                scene = self._scenes[max(cues, key=message.text.rfind)]
                reply = scene[calls] if calls < len(scene) else Say("ok")
                return reply(request) if callable(reply) else reply
        return Say("ok")
