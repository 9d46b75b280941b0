"""Reads what a failed command printed, and says which line of `[sandbox]` would have allowed it."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..config import Grants
from . import mounts, policy

_MOST, _TAIL = 4, 8000
_PATH = r"""(?<![\w.:/])/[^\0\s'"‘’`:,;()]+"""
_NO_NETWORK = (
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|name resolution"
    r"|Connection refused|ECONNREFUSED|Couldn't connect to server|Could not connect to server"
)
_UNSET = r"not set|unbound|unset|undefined|missing|required|KeyError|must be set"


def explain(output: str, folder: Path, grants: Grants, environment: Mapping[str, str]) -> str:
    """Lines to put after the output. `environment` is the whole, of which it got a part."""
    found = dict.fromkeys(_causes(output[-_TAIL:], folder, grants, environment))
    return "".join(f"\n{line}" for line in [*found][:_MOST])


def _allow(key: str, entry: str) -> str:
    return f"To allow it, add to [sandbox]: {key} = {json.dumps([entry], ensure_ascii=False)}"


def _causes(
    output: str, folder: Path, grants: Grants, environment: Mapping[str, str]
) -> Iterator[str]:
    user = policy.user_folder(environment)
    secret = [each for each in policy.secret_places(environment) if os.path.lexists(each)]
    withheld = environment.keys() - policy.variables(environment, grants.env).keys()

    def brief(path: Path | str) -> str:
        return f"~/{Path(path).relative_to(user)}" if user in Path(path).parents else str(path)

    for line in output.splitlines():
        named = re.findall(_PATH, line.replace("unix://", " "))
        paths = [Path(os.path.normpath(each.rstrip("."))) for each in named]
        last = paths[-1] if paths else None
        sockets = [*mounts.only_sockets(str(p) for p in paths if not p.is_relative_to(folder))]
        store = next((each for each in secret if last and last.is_relative_to(each)), None)
        if re.search(r"Read-only file system|EROFS", line, re.IGNORECASE):
            if last and not last.is_relative_to(folder):
                place = (
                    last
                    if os.path.lexists(last) or last.parent in (user, Path("/"))
                    else last.parent
                )
                yield f"The sandbox denied a write. {_allow('write', brief(place))}"
            else:
                yield (
                    "The sandbox denied a write. A reader writes no project file, and for any "
                    'other folder, add to [sandbox]: write = ["FOLDER"]'
                )
        elif sockets and re.search(r"connect|denied|No such file|EACCES|ENOENT", line, re.I):
            yield (
                "The sandbox denied a socket, whose server would act with its own rights. "
                f"{_allow('write', brief(sockets[0]))}"
            )
        elif store and re.search(r"denied|No such file|EACCES|ENOENT", line):
            yield f"The sandbox hides {brief(store)}. {_allow('read', brief(store))}"
        elif last and re.search(r"No such file|ENOENT", line) and _is_apart(last, folder, user):
            yield f"The sandbox has a /tmp of its own. {_allow('read', str(last))}"
        elif re.search(_NO_NETWORK, line) and "The sandbox denied" not in output:
            yield (
                "The sandbox has no network but a proxy, which $https_proxy names. "
                f"{_allow('domains', _host_in(output))}"
            )
        elif re.search(_UNSET, line, re.IGNORECASE):
            for name in sorted(withheld.intersection(re.findall(r"\w{2,}", line))):
                yield f"The sandbox withheld ${name}. {_allow('env', name)}"


def _is_apart(path: Path, *shown: Path) -> bool:
    """It is in a temporary folder, and not beside one of these."""
    tops = (each for each in (path, *path.parents) if str(each.parent) in policy.TEMPORARY)
    apart = (top for top in tops if not any(each.is_relative_to(top) for each in shown))
    return any(apart) and os.path.lexists(path)


def _host_in(output: str) -> str:
    found = re.search(
        r"(localhost|127\.0\.0\.1)(?::| port )(\d+)|host:? '?([\w-]+\.[\w.-]+)", output
    )
    return "HOST" if not found else found[3] or f"{found[1]}:{found[2]}"
