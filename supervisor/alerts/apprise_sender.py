"""A program that sends alerts through Apprise. It names a URL only by its place in the list."""

import json
import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

_TYPES = {"failure": "failure", "unread": "success"}


def _send(url: str, batch: list[list[str]]) -> str | None:
    import apprise

    if not (receiver := apprise.Apprise()).add(url):
        return "is not a URL that Apprise knows"
    taken = [
        receiver.notify(
            title=title,
            body=f"{message}\n{command}".strip(),
            notify_type=apprise.NotifyType(_TYPES.get(kind, "warning")),
            # So that a service that takes HTML or Markdown is given an agent's words as text.
            body_format=apprise.NotifyFormat.TEXT,
        )
        for kind, title, message, command in batch
    ]
    return None if all(taken) else "could not be reached, or refused the message"


def main() -> int:
    urls, batch = json.load(sys.stdin.buffer)
    if not find_spec("apprise"):
        print("notify.urls needs Apprise. Install Heeler with its `notify` extra.")
        return 1
    logging.disable()  # Its warnings quote the URL.
    with ThreadPoolExecutor(len(urls)) as pool:
        faults = list(pool.map(lambda url: _send(url, batch), urls))
    for number, fault in enumerate(faults, 1):
        if fault:
            print(f"Entry {number} of notify.urls {fault}.")
    return any(faults)


if __name__ == "__main__":
    sys.exit(main())
