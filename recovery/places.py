"""Finds the state folder and its sockets. It is for programs too brief to import `pathlib`."""
# ruff: noqa: PTH111, PTH118

import os
import sys

STATE, CONFIG = "HEELER_STATE_DIR", "HEELER_CONFIG_FILE"

# A unix socket's path is limited to 104 bytes on macOS and 108 on Linux.
_LONGEST_SOCKET_FOLDER = 80


def state_and_config() -> tuple[str, str]:
    if folder := os.environ.get("HEELER_HOME"):
        return within(folder)
    state, config_file = os.environ.get(STATE), os.environ.get(CONFIG)
    if state and config_file:
        return state, config_file
    state = _usual("XDG_STATE_HOME", "~/.local/state")
    config = _usual("XDG_CONFIG_HOME", "~/.config")
    if not (state and config):
        import platformdirs

        state, config = platformdirs.user_state_dir(), platformdirs.user_config_dir()
    return os.path.realpath(f"{state}/heeler"), os.path.join(config, "heeler", "config.toml")


def _usual(variable: str, on_linux: str) -> str | None:
    """What every release of platformdirs says. Importing that takes as long as starting Python."""
    given = os.environ.get(variable)
    if sys.platform == "darwin" and not given:
        return os.path.expanduser("~/Library/Application Support")
    if sys.platform == "linux" and not given:
        return os.path.expanduser(on_linux)
    is_plain = given and given.startswith("/") and given == given.strip()
    return given if sys.platform == "linux" and is_plain else None


def within(folder: str) -> tuple[str, str]:
    """The same for a folder that holds both."""
    state = os.path.realpath(os.path.expanduser(folder))
    return state, os.path.join(state, "config.toml")


def socket_folder(state: str) -> str:
    folder = os.path.join(state, "sockets")
    if len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER:
        return folder
    # Not TMPDIR: it may be long too, and it differs between callers.
    return f"/tmp/heeler-{os.getuid()}-{digest(state)}"


def supervisor_socket(sockets: str) -> str:
    return os.path.join(sockets, "supervisor.sock")


def digest(state: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(state)).hexdigest()[:16]
