"""The usual folders are found without platformdirs, and must stay where that put them."""

import os
import sys

import platformdirs
import pytest

from heeler.recovery import places


@pytest.mark.parametrize("given", [None, "", " ", "/a b", "/a/", "/a ", "relative", "~/a"])
def test_they_are_those_of_platformdirs(monkeypatch, tmp_path, given):
    environment = {"HOME": str(tmp_path)}
    if given is not None:
        environment |= {"XDG_STATE_HOME": given, "XDG_CONFIG_HOME": given}
    monkeypatch.setattr(os, "environ", environment)
    state = os.path.realpath(platformdirs.user_state_dir("heeler"))
    config = f"{platformdirs.user_config_dir('heeler')}/config.toml"
    if not given:
        monkeypatch.setitem(sys.modules, "platformdirs", None)

    assert places.state_and_config() == (state, config)
