"""The visible panes, on whichever machines they are. Each machine is polled by itself."""

import asyncio
import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...supervisor.api.views import HostView
from ...supervisor.model.hosts import LOCAL
from . import commands
from .commands import Frame, Pane
from .polling import Input, Poller
from .servers import Local, OnHost

_SILENT = "tmux does not answer. `heeler doctor` names its process, and what to do."


class Mirror:
    def __init__(self, server: Path) -> None:
        self.on_frames: Callable[[list[Pane]], None] = lambda panes: None
        """Is given the panes whose frames have changed."""
        self.typing: Pane | None = None
        """The pane that has the keyboard."""
        self._pollers = {LOCAL: Poller(Local(server), lambda panes: self.on_frames(panes))}
        self._hosts: Mapping[str, HostView] = {}
        self._sockets = Path()
        self._changed = asyncio.Event()

    @property
    def trouble(self) -> str:
        """Why this machine's tiles are blank or stand still, if they do."""
        local = self._pollers[LOCAL]
        return local.server.trouble or (_SILENT if local.silent_for else "")

    def silent_since(self, host: str) -> datetime | None:
        """The tiles notice it before the supervisor does."""
        if (known := self._hosts.get(host)) and known.silent_since:
            return known.silent_since
        seconds = host != LOCAL and (poller := self._pollers.get(host)) and poller.silent_for
        return datetime.now(UTC) - timedelta(seconds=seconds) if seconds else None

    def reach(self, hosts: Mapping[str, HostView], sockets: Path) -> None:
        """Only a host that the supervisor hears is tried, so that its back-off is the only one."""
        for name in self._pollers.keys() - {LOCAL}:
            if _way_to(hosts.get(name)) != _way_to(self._hosts.get(name)):
                del self._pollers[name]
                self._changed.set()
        self._hosts, self._sockets = hosts, sockets

    def show(self, sizes: Mapping[Pane, tuple[int, int]]) -> None:
        """Follow these panes, at these sizes, and no others."""
        for name in {pane.host for pane in sizes} - self._pollers.keys():
            if _way_to(host := self._hosts.get(name)) and host:
                server = OnHost(self._sockets, host)
                self._pollers[name] = Poller(server, lambda panes: self.on_frames(panes))
                self._changed.set()
        for name, poller in self._pollers.items():
            poller.typing = self.typing
            poller.show({pane: size for pane, size in sizes.items() if pane.host == name})

    def frame(self, pane: Pane) -> Frame | None:
        watched = (poller := self._pollers.get(pane.host)) and poller.watched.get(pane)
        return watched.frame if watched else None

    def reclaim(self) -> None:
        """Size every window again, after something else has."""
        for poller in self._pollers.values():
            poller.reclaim()

    def press(self, pane: Pane, sequence: str) -> bool:
        """Returns False if it was dropped, because the pane's tmux does not answer."""
        return self._send(pane, lambda deadline: [commands.press(pane, sequence, deadline)])

    def paste(self, pane: Pane, text: str) -> bool:
        buffer = f"cockpit-{os.getpid()}"
        return self._send(pane, lambda deadline: commands.paste(pane, text, buffer, deadline))

    def scroll(self, pane: Pane, lines: int | None) -> None:
        """Move through a pane's history, upwards if negative. None returns to its screen."""
        if poller := self._pollers.get(pane.host):
            poller.scroll(pane, lines)

    async def run(self) -> None:
        """Until cancelled."""
        running: dict[Poller, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._changed.clear()
                wanted = {*self._pollers.values()}
                for poller in running.keys() - wanted:
                    running.pop(poller).cancel()
                running |= {each: tasks.create_task(each.run()) for each in wanted - running.keys()}
                await self._changed.wait()

    def _send(self, pane: Pane, request: Input) -> bool:
        return bool((poller := self._pollers.get(pane.host)) and poller.send(pane, request))


def _way_to(host: HostView | None) -> object:
    return (host.ssh, host.ssh_args, host.tmux_socket) if host and host.reachable else None
