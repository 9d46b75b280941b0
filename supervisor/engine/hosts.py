"""Keeps a connection to each host that is wanted, and that host's record true."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...recovery.files import make_folder
from ...recovery.home import Home
from .. import environments
from ..api.declaration import Answer, Operation
from ..api.operations import DescribeHost
from ..config import Config, HostConfig
from ..model.hosts import Host, HostSilent
from ..system.git.command import Git
from ..system.ssh import Ssh
from .host_link import Link
from .reconciler import Reconciler
from .store import Store

_IDLE_SECONDS = 60
_SECONDS_TO_DESCRIBE = 30
_SECONDS_BETWEEN_ATTEMPTS = 1.0
_AGENT = "SSH_AUTH_SOCK"


def route(home: Home, name: str, host: HostConfig) -> Ssh:
    return Ssh(name, host.ssh or name, host.ssh_args, home.sockets)


def description(settings: Config) -> DescribeHost:
    programs = {name: agent.command[0] for name, agent in settings.agents.items()}
    return DescribeHost(programs=programs)


class Hosts:
    def __init__(
        self,
        home: Home,
        store: Store,
        settings: Callable[[], Config],
        vet: Callable[[Mapping[str, str]], Mapping[str, str]] = dict,
    ) -> None:
        """`vet` keeps ssh from being found among a sandbox's files."""
        self._home, self._store, self._settings, self._vet = home, store, settings, vet
        self._reconciler = Reconciler(self._reconcile)
        self._links: dict[str, Link] = {}
        self._wanted: dict[str, float] = {}
        """When each was last of use."""
        self._attempted: dict[str, float] = {}
        self._troubles: dict[str, tuple[str, str | None]] = {}
        self._callers: Mapping[str, str] | None = None
        self._agent: str | None = None

    def want(self, name: str) -> None:
        """Connect, and keep at it until it has been neither wanted nor called for a minute.

        Its record then goes back to not `tried`, which wakes whoever still needs it.
        """
        is_new = name not in self._wanted
        self._wanted[name] = time.monotonic()
        if is_new:
            if name not in self._store.hosts:
                self._store.hosts[name] = Host(name=name)
            self._reconciler.wake(name)

    def meet(self, environment: Mapping[str, str]) -> None:
        """A caller may bring a new SSH agent, as after a new login."""
        agent = environment.get(_AGENT)
        with suppress(OSError):
            if agent and agent != self._agent and Path(agent).is_socket():
                self._agent = agent
                self._reconciler.retry_now()

    async def reach(
        self, names: Iterable[str], environment: Mapping[str, str], seconds: float
    ) -> None:
        """Try these now, as this caller, until each has answered or failed or the time is up."""

        async def attend(name: str) -> None:
            was_under_way = self._reconciler.has_in_hand(name)
            self.want(name)
            await self._reconciler.attend(name, seconds)
            if was_under_way and not self._store.hosts[name].reachable:
                await self._reconciler.attend(name, seconds)

        self._callers = environment
        self.meet(environment)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*map(attend, names))

    async def call(self, name: str, operation: Operation[Answer]) -> Answer:
        """It raises the host's own refusal, or `HostSilent`. Cancelling it hangs up."""
        return await (await self._link(name)).call(operation)

    async def stream(self, name: str, operation: Operation[Answer]) -> AsyncGenerator[Answer, None]:
        async with aclosing((await self._link(name)).stream(operation)) as answers:
            async for answer in answers:
                yield answer

    def git(self, name: str, git: Git) -> Git:
        self.want(name)
        return self.route(name).git(git.with_variables(**self._agent_variable()))

    def url(self, name: str, path: str) -> str:
        return self.route(name).url(path)

    def route(self, name: str) -> Ssh:
        if not (host := self._settings().hosts.get(name)):
            advice = f"Put `[hosts.{name}]` back into {self._home.config_file}."
            raise HostSilent(name, "it is not in the configuration.", advice)
        return route(self._home, name, host)

    def hang_up(self, name: str, why: str) -> None:
        """It connects again, if the host is still wanted."""
        if link := self._links.get(name):
            link.drop(why)

    def silence(self, name: str) -> HostSilent:
        """The error for whatever cannot go on because this host has not answered."""
        silent = self._store.silent_since(name) and self._troubles.get(name)
        return HostSilent(name, *(silent or ("it has not answered yet.", None)))

    def look_around(self) -> None:
        """For the sweep. It lets go of what is unused, and follows the configuration."""
        now = time.monotonic()
        for name, wanted in list(self._wanted.items()):
            link = self._links.get(name)
            if link and not self._is_current(link):
                link.drop("its settings have changed.")
            elif link and link.is_busy:
                self._wanted[name] = now
            elif now - wanted > _IDLE_SECONDS and not self._reconciler.has_in_hand(name):
                self._let_go(name)

    def _let_go(self, name: str) -> None:
        del self._wanted[name]
        if link := self._links.pop(name, None):
            link.close()
        self._show(name, reachable=False, tried=False)

    async def _link(self, name: str) -> Link:
        self.want(name)
        hosts = self._store.hosts
        await self._store.until(lambda: hosts[name].tried)
        if not (link := self._links.get(name)):
            raise HostSilent(name, *self._troubles[name])
        return link

    def _is_current(self, link: Link) -> bool:
        host = self._settings().hosts.get(name := link.route.name)
        return bool(host and (self.route(name), host.program) == (link.route, link.program))

    async def _reconcile(self, name: str) -> None:
        if name not in self._wanted:
            return
        if (link := self._links.get(name)) and not self._is_current(link):
            link.drop("its settings have changed.")
        try:
            link = self._links.get(name) or await self._connect(name)
            await self._describe(link)
        except (HeelerError, OSError) as fault:
            error = fault if isinstance(fault, HostSilent) else HostSilent(name, str(fault))
            if name not in self._links:
                self._show_silent(name, error)
            raise error from None

    async def _connect(self, name: str) -> Link:
        self._attempted[name] = time.monotonic()
        link = Link(self.route(name), self._settings().hosts[name].program)
        make_folder(self._home.sockets)
        await link.open({**self._vet(self._environment()), **self._agent_variable()})
        return link

    async def _describe(self, link: Link) -> None:
        """The host's supervisor answers, so this also shows that it can start."""
        name = link.route.name
        try:
            async with asyncio.timeout(_SECONDS_TO_DESCRIBE):
                found = await link.call(description(self._settings()))
        except TimeoutError:
            link.drop(f"its supervisor has not answered for {_SECONDS_TO_DESCRIBE} s.")
        except HeelerError as error:
            # A supervisor that died just now is no reason to cut the other calls.
            if name in self._links:
                raise
            link.drop(error.cause if isinstance(error, HostSilent) else error.message, error.next)
        else:
            if not link.lost:
                self._links[name], link.on_lost = link, lambda: self._lose(link)
                self._show(
                    name,
                    reachable=True,
                    tried=True,
                    silent_since=None,
                    trouble=None,
                    version=found.version,
                    agents=found.agents,
                    own_agents=found.own_agents,
                    tmux_socket=found.tmux_socket,
                )
        if link.lost:
            raise link.lost

    def _lose(self, link: Link) -> None:
        if self._links.get(name := link.route.name) is link and link.lost:
            del self._links[name]
            self._show_silent(name, link.lost, link.silence)
            pause = self._attempted[name] + _SECONDS_BETWEEN_ATTEMPTS - time.monotonic()
            asyncio.get_running_loop().call_later(pause, self._reconciler.remind, name)

    def _show_silent(self, name: str, error: HostSilent, seconds: float = 0) -> None:
        self._troubles[name] = error.cause, error.next
        since = self._store.hosts[name].silent_since
        since = since or datetime.now(UTC) - timedelta(seconds=max(0, seconds - 2))
        self._show(name, reachable=False, tried=True, silent_since=since, trouble=error.in_full)

    def _show(self, name: str, **facts: object) -> None:
        if (host := replace(self._store.hosts[name], **facts)) != self._store.hosts[name]:
            self._store.show_host(host)

    def _environment(self) -> Mapping[str, str]:
        """A new supervisor has met no caller yet, but has kept those of the work in hand."""
        if self._callers is None:
            with suppress(OSError, ValueError):
                kept = self._home.environments.glob("[!.]*")
                newest = max(kept, key=lambda file: file.stat().st_mtime)
                return environments.recall(self._home, newest.name)
        return self._callers or environments.clean(self._home)

    def _agent_variable(self) -> dict[str, str]:
        return {_AGENT: self._agent} if self._agent else {}
