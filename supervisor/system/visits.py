"""What `heeler open` runs in a workspace on a host."""

import shlex
from collections.abc import Mapping

_SHELL = 'exec "${SHELL:-/bin/sh}"'


def shell() -> list[str]:
    """The user's own there."""
    return ["/bin/sh", "-c", _SHELL]


def editor(environment: Mapping[str, str], *, then_shell: bool = False) -> list[str]:
    """The operator's if the host has that program, and otherwise the host's own."""
    ours = environment.get("VISUAL") or environment.get("EDITOR") or ""
    script = (
        f'editor={shlex.quote(ours)}; eval "set -- $editor"\n'
        '[ "$1" ] && command -v "$1" >/dev/null || editor=${VISUAL:-${EDITOR:-vi}}\n'
        """eval "$editor"' "$PWD"'\n"""
    )
    return ["/bin/sh", "-c", script + _SHELL * then_shell]
