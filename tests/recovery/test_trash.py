"""The trash takes whatever a build leaves. Only a user who is not root is held up by a mode."""

import pytest

from heeler.recovery import trash
from heeler.recovery.home import Home


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path / "home")
    (module := home.trash / "r1/cache/module").mkdir(parents=True)
    (module / "a.go").write_text("package a\n")
    (outside := tmp_path / "outside").mkdir(mode=0o500)
    (module / "link").symlink_to(outside)
    for folder in (module, module.parent):
        folder.chmod(0o555)
    yield home
    assert outside.stat().st_mode & 0o777 == 0o500


def test_read_only_folders_are_emptied(home):
    assert trash.empty(home, everything=True) == ["r1"]
    assert trash.folders(home) == []


def test_read_only_folders_are_restored(home, tmp_path):
    trash.restore(home.trash / "r1", tmp_path / "back")
    assert (tmp_path / "back/cache/module/a.go").read_text() == "package a\n"
    assert trash.folders(home) == []
