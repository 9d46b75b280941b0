"""Reaching a host: the real ssh and sshd, the bridge, and what goes wrong between them."""

import asyncio
import json
import shutil
import subprocess

import pytest

from heeler.recovery.errors import Exit, HeelerError
from heeler.supervisor import config
from heeler.supervisor.api import bridge, operations
from heeler.supervisor.daemon.storage import open_store
from heeler.supervisor.engine import host_link, hosts
from heeler.supervisor.model.hosts import HostSilent
from heeler.supervisor.system import ssh
from heeler.supervisor.system.git.command import Git
from heeler.supervisor.version import VERSION
from support.hosts import Box
from support.repos import git
from support.waiting import until

AWKWARD = ["it's", 'a "b"', "$HOME `id` $(id)", "back\\\\slash\\", "100%s!", "a\nb", "é✓", "", "*"]


def route(heeler):
    return hosts.route(heeler.home, "box", config.load(heeler.home.config_file).hosts["box"])


def until_listed(heeler, reachable, saying=""):
    """A listing waits only so long, which a loaded machine may outlast."""

    def listed():
        [host] = heeler("hosts")["hosts"]
        return host["reachable"] is reachable and saying in (host["trouble"] or "") and host

    return until(listed, lambda: f"{reachable=} in {heeler('hosts')}")


def script(file, text):
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish", "tcsh"])
def test_words_arrive_as_they_are_whatever_the_login_shell(tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    line = ssh.Ssh("box", "box", (), tmp_path).command("printf", "%s\\0", *AWKWARD)[-1]
    environment = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    printed = subprocess.check_output([shutil.which(shell), "-c", line], env=environment)
    assert printed.decode().split("\0")[:-1] == AWKWARD


def test_calls_and_git_share_one_connection_which_comes_back_and_ends_with_its_supervisor(heeler):
    box = Box(heeler, places=2, labels=["gpu"], banner='Welcome\n{"id": 1}\nno line end')
    with box.ssh_config.open("a") as file:
        file.write("ForwardAgent yes\nRequestTTY force\nControlPersist 600\nRemoteCommand false\n")
    heeler.configure('[agents.here]\ncommand = ["sh"]\n[agents.elsewhere]\ncommand = ["absent"]')
    box.heeler.agent("theirs", "true")
    host = until_listed(heeler, True)
    assert (host["version"], host["places"], host["working"]) == (VERSION, 2, 0)
    assert {"shell", "here", "theirs"} <= {*host["agents"]}
    assert not {"elsewhere", "claude"} & {*host["agents"]}

    git(box.folder, "init", "--bare", bare := box.folder / "it's bare.git")
    through = route(heeler).git(Git(heeler.repo, heeler.environment))
    asyncio.run(through.text("push", route(heeler).url(str(bare)), "main:refs/heads/sent"))
    asyncio.run(through.text("fetch", route(heeler).url(str(bare)), "sent:back"))
    assert git(heeler.repo, "rev-parse", "back") == git(bare, "rev-parse", "sent")
    box.kill_supervisor()
    assert until_listed(heeler, True)
    assert box.attempts == 1

    box.cut()
    assert until_listed(heeler, False, saying="No route to host")["silent_since"]

    # From here on only an agent has the key, and only a later caller knows that agent.
    box.ssh_config.write_text(box.ssh_config.read_text().replace(f'"{box.key}"', "none"))
    box.mend()
    until_listed(heeler, False, saying="ssh-add")
    agent = {"SSH_AUTH_SOCK": str(heeler.home.sockets / "agent")}
    command, refused = ["ssh-agent", "-Da", agent["SSH_AUTH_SOCK"]], box.attempts
    with subprocess.Popen(command, env=heeler.environment, stdout=subprocess.PIPE) as keeper:
        try:
            keeper.stdout.readline()
            subprocess.run(["ssh-add", "-q", box.key], env=heeler.environment | agent, check=True)
            heeler("status", env=agent)
            until(lambda: box.attempts > refused, "another attempt")
            assert until_listed(heeler, True)["silent_since"] is None
            asked = route(heeler).script("echo agent=$SSH_AUTH_SOCK.")
            assert b"agent=." in subprocess.check_output(asked, env=heeler.environment | agent)
        finally:
            keeper.kill()

    heeler.kill_supervisor()
    until(lambda: not box.servers(), "the connection to end")


def test_the_doctor_says_what_each_host_lacks(heeler):
    box = Box(heeler, env=["OPENAI_API_KEY"])
    stranger, bare = Box(heeler, "stranger", installed=False), Box(heeler, "bare", installed=False)
    stranger.known_hosts.write_text("")
    for name in ("claude", "codex", "pi"):
        script(box.bin / name, "echo 99.0.0")
    (login := box.folder / "user/.pi/agent/auth.json").parent.mkdir(parents=True)
    login.write_text('{"key": "made-up-secret"}')
    report = heeler("doctor", code=1, env={"OPENAI_API_KEY": "made-up-secret"})
    checks = {check["name"]: check for check in report["checks"]}
    assert "made-up-secret" not in json.dumps(report)
    assert [name for name in checks if not checks[name]["ok"]] == ["host stranger", "host bare"]
    assert VERSION in checks["host box"]["detail"]
    assert {"host box: git", "host box: tmux"} <= checks.keys()
    assert [name for name in checks if "no login" in checks[name]["detail"]] == ["host box: claude"]
    assert "claude auth login" in checks["host box: claude"]["next"]
    assert "99.0.0 is newer than" in checks["host box: pi"]["detail"]
    assert f"`ssh -F {stranger.ssh_config} stranger`" in checks["host stranger"]["next"]
    assert stranger.known_hosts.read_text() == ""
    assert checks["host bare"]["next"] == "Run `heeler hosts install bare`."
    assert not heeler.supervisor_listens()
    until(lambda: not (box.servers() or bare.servers()), "the connections to end")


def test_calls_pass_each_other_and_a_silent_link_is_given_up(heeler, monkeypatch):
    box = Box(heeler)
    run = box.heeler.shell("sleep 999")

    async def story():
        await (link := host_link.Link(route(heeler), None)).open(heeler.environment, shared=False)
        parked = [asyncio.create_task(link.call(operations.Wait(run=run["id"]))) for _ in range(20)]
        journal = link.stream(operations.Events(follow=True))
        assert (await anext(journal)).events
        parked.pop().cancel()
        with pytest.raises(HeelerError) as refusal:
            await link.call(operations.Peek(run="x" * 200_000))
        assert refusal.value.exit is Exit.BAD_INPUT
        assert len(refusal.value.message) <= 4000
        assert (await link.call(operations.Info())).home == str(box.heeler.home.state)
        assert not any(call.done() for call in parked)

        box.freeze()
        monkeypatch.setattr(host_link.peers, "SILENT_SECONDS", 2)
        ends = await asyncio.gather(*parked, return_exceptions=True)
        assert {(type(end), end.cause[:19]) for end in ends} == {
            (HostSilent, "it has not answered")
        }
        await link.finish()

    asyncio.run(asyncio.wait_for(story(), 120))  # noqa: TID251


GREETING = """echo 'heeler-bridge {"version": "7.0", "protocols": [1, 2]}'; read -r _; read -r _"""
REFUSAL = '{"exit": 0, "code": "%s", "message": "No\\u001b[2J.", "next": null, "problems": []}'


@pytest.mark.parametrize(
    ("says", "told"),
    [
        ("yes", "sent too much"),
        (f"{GREETING}; cat /dev/zero", "sent too much"),
        (f'{GREETING}; echo \'{{"id": "one"}}\'', "cannot read"),
        (f'{GREETING}; echo \'{{"id": 1, "answer": 5}}\'', "is not valid"),
        (f"""{GREETING}; printf '%s\\n' '{{"id": 1, "failure": {REFUSAL % "x"}}}'""", "No."),
        (
            f"""{GREETING}; printf '%s\\n' '{{"id": 1, "failure": {REFUSAL % "bad_request"}}}'""",
            f"has Heeler 7.0, and this is {VERSION}. No. Run `heeler hosts install box`.",
        ),
        (GREETING.replace("1, 2", "2, 3"), f"its Heeler 7.0 cannot work with {VERSION}"),
        ("echo 'There is no command `bridge`.' >&2; exit 2", "too old"),
        ("echo 'No module named x' >&2; exit 1", "`heeler` exited 1 there. No module named x."),
    ],
    ids=["banner", "line", "frame", "answer", "refusal", "operation", "protocol", "old", "broken"],
)
def test_whatever_a_host_sends_becomes_a_plain_error(tmp_path, monkeypatch, says, told):
    script(tmp_path / "ssh", f"{says}; cat >/dev/null")
    monkeypatch.setattr(bridge, "LONGEST_FRAME", 2**20)

    async def ask():
        link = host_link.Link(ssh.Ssh("box", "box", (), tmp_path), None)
        try:
            await link.open({"PATH": f"{tmp_path}:/usr/bin:/bin"}, shared=False)
            await link.call(operations.Info())
        finally:
            await link.finish()

    with pytest.raises(HeelerError) as raised:
        asyncio.run(ask())
    assert told in raised.value.in_full
    assert raised.value.exit is Exit.FAILED


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("[hosts.local]", ":1: `local` has a meaning of its own"),
        ('[hosts."a b"]', ":1: `a b` cannot be a host's name"),
        ('[hosts.a]\nlabels = ["any"]', ":2: `any` has a meaning"),
        ('[hosts.a]\nssh = "-oProxyCommand=x"', ":2: `hosts.a.ssh` must be one destination"),
        ('[hosts.a]\nssh = "box -p 22"', "Options go in `ssh_args`"),
        ('[hosts.a]\nssh_args = ["box"]', ":2: `hosts.a.ssh_args` holds only options"),
        ('[hosts.a]\nenv = ["KEY=secret"]', ":2: Entry 1 of `hosts.a.env` must be just"),
        ("[hosts.a]\nplaces = 0", ":2: `hosts.a.places`"),
        ("[hosts.a]\nplace = 1", "Did you mean `places`?"),
    ],
)
def test_a_slip_in_a_hosts_settings_is_named(tmp_path, source, said):
    (tmp_path / "config.toml").write_text(source)
    with pytest.raises(HeelerError) as raised:
        config.load(tmp_path / "config.toml")
    assert said in raised.value.message
    assert "secret" not in raised.value.message


def test_a_dead_host_delays_no_other_and_an_unused_one_is_let_go(heeler, monkeypatch):
    box, dead = Box(heeler), Box(heeler, "dead", installed=False)
    dead.freeze()

    async def story():
        store, settings = open_store(heeler.home), config.load(heeler.home.config_file)
        links = hosts.Hosts(heeler.home, store, lambda: settings)
        await links.reach([], heeler.environment, 1)
        stuck = asyncio.create_task(links.call("dead", operations.Info()))
        assert (await links.call("box", operations.Info())).home == str(box.heeler.home.state)
        with pytest.raises(HostSilent, match="not in the configuration"):
            await links.call("removed", operations.Info())
        await asyncio.to_thread(dead.cut)
        with pytest.raises(HostSilent):
            await stuck

        monkeypatch.setattr(hosts, "_IDLE_SECONDS", -1)
        links.look_around()
        assert store.hosts["box"].silent_since is None
        assert not store.hosts["box"].tried
        await asyncio.to_thread(until, lambda: not box.servers(), "the connection to end")
        assert await links.call("box", operations.Info())
        assert box.attempts == 2
        links.look_around()
        await asyncio.to_thread(until, lambda: not box.servers(), "the connection to end")
        store.close()

    asyncio.run(asyncio.wait_for(story(), 120))  # noqa: TID251
