"""Another machine: the real `ssh` talks to the real `sshd` on a pipe, so nothing listens."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from support.heeler import PROGRAM, Heeler, alive, descendants
from support.puppets import Puppet
from support.waiting import until

_SLOW_PIPE = Path(__file__).with_name("slow_pipe.py")
_ADOPTER = Path(__file__).with_name("adopter.py")


def apart_from(home):
    """A `shell` for a host whose processes must outlast any pane that has led to their start."""
    if sys.platform != "linux":
        return ""  # No other system hands orphans to a launcher.
    mark = f"HEELER_SUPERVISOR={home.home.state}"
    return shlex.join(["env", mark, sys.executable, "-IS", str(_ADOPTER)])


class Box:
    """A host of `home`, with a user and a state folder of its own. `settings` go in `[hosts.NAME]`.

    `box.heeler` runs commands as that user, and `box.bin` is on the host's PATH alone.
    `round_trip` is in seconds. `banner` is printed before each command, as by a login shell.
    `shell` reads the commands in the login shell's place. `variables` are given to each command.
    """

    def __init__(
        self, home, name="box", *, installed=True, round_trip=0, banner="", shell="", **settings
    ):
        self.name = name
        self.folder = home.folder / f"host-{name}"
        self.folder.mkdir()
        self.heeler = Heeler(self.folder, forks=home.forks)
        home.hosts.append(self)
        self._more = settings.pop("variables", {})
        self.bin = self.folder / "programs"
        if installed:
            (self.bin / "heeler").symlink_to(PROGRAM)
        self.key, self.known_hosts = self.folder / "key", self.folder / "known_hosts"
        self._cut, self._pids = self.folder / "cut", self.folder / "connections"
        self._pids.mkdir()
        self._frozen = []
        self._write_server(banner, shell)
        self.ssh_config = self._write_client(round_trip)
        settings = {"ssh": name, "ssh_args": ["-F", str(self.ssh_config)], **settings}
        lines = (f"{key} = {json.dumps(value)}" for key, value in settings.items())
        home.configure("\n".join([f"[hosts.{name}]", *lines]))
        if home.forks and installed and not self._more:
            self.heeler("info")  # A forked supervisor starts much sooner than the bridge's would.

    def _write_server(self, banner, shell):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.key], check=True)
        self.known_hosts.write_text(f"{self.name} {self.key.with_suffix('.pub').read_text()}")
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        variables = " ".join(f'"{name}={value}"' for name, value in self._variables().items())
        forced = f'printf %s {shlex.quote(banner)}; exec {shell or "sh"} -c "$SSH_ORIGINAL_COMMAND"'
        (self.folder / "login").write_text(forced)
        (self.folder / "sshd_config").write_text(
            f'HostKey "{self.key}"\nAuthorizedKeysFile "{self.key}.pub"\nSetEnv {variables}\n'
            "StrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n"
            "KbdInteractiveAuthentication no\nKexAlgorithms curve25519-sha256\nLogLevel ERROR\n"
            + (f"ForceCommand sh '{self.folder}/login'\n" if banner or shell else "")
        )

    def _variables(self):
        """A host has no git identity of its own."""
        identity = ("GIT_AUTHOR_", "GIT_COMMITTER_")
        own = {k: v for k, v in self.heeler.environment.items() if not k.startswith(identity)}
        return own | self._more

    def _write_client(self, round_trip):
        sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
        assert sshd, "Install OpenSSH's server, as `make test` does."
        server = [sshd, "-ie", "-f", str(self.folder / "sshd_config")]
        if round_trip:
            server[:0] = [sys.executable, "-IS", str(_SLOW_PIPE), str(round_trip / 2)]
        (self.folder / "connect").write_text(
            f": > '{self._pids}'/$$\n"
            f"[ -e '{self._cut}' ] && echo 'No route to host' >&2 && exit 1\n"
            f"while [ -e '{self._cut}.silently' ]; do sleep 0.05; done\n"
            f"exec {shlex.join(server)}\n"
        )
        (config := self.folder / "ssh_config").write_text(
            f"Host *\nProxyCommand sh '{self.folder}/connect'\nIdentityFile \"{self.key}\"\n"
            f'UserKnownHostsFile "{self.known_hosts}"\nGlobalKnownHostsFile /dev/null\n'
        )
        return config

    @property
    def attempts(self):
        """How many connections have been begun."""
        return len(list(self._pids.iterdir()))

    def servers(self):
        """The processes at the host's end of each open connection."""
        found = []
        for file in self._pids.iterdir():
            with suppress(psutil.Error):
                process = psutil.Process(pid := int(file.name))
                # A pid may have been reused, but not by a process that is older than its file.
                if process.create_time() <= file.stat().st_mtime + 1 and alive(pid):
                    found += [process, *descendants(pid, "sshd")]
        return found

    def cut(self):
        """Connections close, and new ones are refused."""
        self._cut.touch()
        until(lambda: not _signal(self.servers(), signal.SIGKILL), "the connections to end")

    def freeze(self):
        """Nothing gets through and nothing says so, as when a cable is pulled."""
        self._cut.with_suffix(".silently").touch()
        self._frozen += _signal(self.servers(), signal.SIGSTOP)

    def mend(self):
        self._cut.unlink(missing_ok=True)
        self._cut.with_suffix(".silently").unlink(missing_ok=True)
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = []

    def runs(self):
        return self.heeler("status", "--all")["runs"]

    def kill_supervisor(self):
        self.heeler.kill_supervisor()

    def close(self):
        self._cut.touch()
        _signal([*self._frozen, *self.servers()], signal.SIGKILL)
        self.heeler.close()


def connect(home):
    until(lambda: all(each["reachable"] for each in home("hosts")["hosts"]), "the hosts to answer")


class Guest(Puppet):
    """A puppet on a host. It signals and gives commands there, and is watched from its home."""

    def __init__(self, home, box, run, first=None):
        super().__init__(box.heeler, run, first)
        self.home = home

    @classmethod
    def of(cls, home, box, address, *, after=None):
        def running():
            step = home("step", "show", address)
            is_new = step["phase"] == "running" and step["run"] != (after and after.id)
            return is_new and step["run"]

        run = home.until_run(home.until(running, f"{address} to run"), state="working")
        continued = after and after.run["conversation"] == run["conversation"]
        return cls(home, box, run, after.transcript.parents[1].name if continued else None)

    def answer(self, text="Done.", outcome="ok"):
        super().answer(text, outcome)
        turn = self.status()["turn"]
        self.home.until(
            lambda: (now := self.home("status", self.id))["turn"] > turn or now["outcome"],
            "its result to come home",
        )


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
    return processes
