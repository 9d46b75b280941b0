"""A full disk gives a clear error, and loses nothing that was recorded or said."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.heeler import Heeler
from support.puppets import Puppet, install

_UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]


def can_mount():
    probe = [*_UNSHARE, "mount", "-t", "tmpfs", "none", "/mnt"]
    return shutil.which("unshare") and not subprocess.run(probe, capture_output=True).returncode


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace, for a small disk")
def test_a_result_that_comes_while_the_disk_is_full_is_delivered_later(tmp_path):
    script = 'mount -t tmpfs -o size=8m none "$1/disk" && cd "$2" && exec "$3" "$4" "$1"'
    (tmp_path / "disk").mkdir()
    tests = Path(__file__).parents[1]
    command = ["sh", "-c", script, "-", tmp_path.resolve(), tests, sys.executable]
    done = subprocess.run(
        [*_UNSHARE, *command, "-mrecovery.test_full_disk"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def fill(file):
    with suppress(OSError), file.open("ab", buffering=0) as opened:
        while True:
            opened.write(bytes(4096))
    assert shutil.disk_usage(file.parent).free == 0


def story(heeler):
    install(heeler)
    latch = heeler.latch("child")
    lead = Puppet.start(heeler, "--profile", "lead")
    earlier = heeler.shell("echo earlier", "--wait")
    child = lead("start", "--profile", "scout", "--agent", "shell", f"{latch.script}; echo late")
    latch.reached()
    fill(ballast := heeler.folder / "disk/ballast")

    assert "space" in str(heeler.error("start", "--profile", "scout", "More.", code=1))
    latch.open()
    assert heeler("result", earlier["id"])["result"] == "earlier"
    heeler.kill_supervisor()
    assert len(heeler("status", "--all")["runs"]) == 3

    ballast.unlink()
    heeler.until_run(child, delivery="delivered")
    assert lead.results() == ["late"]
    assert heeler.residue() == {}


if __name__ == "__main__":
    driver = Heeler(Path(sys.argv[1]), home="disk/home")
    driver.expects_faults = True
    try:
        story(driver)
    finally:
        driver.close()
