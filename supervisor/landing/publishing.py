"""Makes text fit for others to read on GitHub: no secrets, no local paths, and no live markup."""

import re
from collections.abc import Iterable, Mapping

from .. import text

_HIDDEN = "[hidden]"
_SECRET_NAME = r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API_?|_)KEY)(?![A-Z])"
_SHORTEST_SECRET = 6
_SECRET = re.compile(
    r"\b(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-)[\w-]{16,}|\bAKIA[A-Z0-9]{16}\b"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*-----|\Z)"
    r"|(?<=://)[^/\s:@]{1,200}:[^/\s@]{1,200}(?=@)|(?<=Bearer )[\w.~+/=-]{12,}"
)
_ASSIGNED_SECRET = re.compile(rf"""({_SECRET_NAME}\w{{0,40}}=["']?)[^\s"'$]\S*""")
# Markdown and HTML, and what GitHub makes into a mention, a link, or the closing of an issue.
_MARKUP = re.compile(r"[`*<>\[\]@#&|~\\]|://|www\.|\b_|_\b|\$.*\$|\bGH-\d", re.IGNORECASE)


def without_secrets(words: str, environment: Mapping[str, str]) -> str:
    """Hides the secrets of this environment, and whatever else looks like one."""
    words = text.plain(words)
    own = (value for name, value in environment.items() if re.search(_SECRET_NAME, name.upper()))
    for secret in sorted(own, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            words = words.replace(secret, _HIDDEN)
    return _SECRET.sub(_HIDDEN, words)


class Publisher:
    def __init__(self, environment: Mapping[str, str], state: str, roots: Iterable[str]) -> None:
        """`roots` are the checkouts and worktrees, in which paths become relative."""
        self._environment = environment
        self._folders = {environment.get("HOME", ""): "~", state: "…"} | dict.fromkeys(roots, ".")

    def clean(self, words: str) -> str:
        words = _ASSIGNED_SECRET.sub(rf"\1{_HIDDEN}", without_secrets(words, self._environment))
        for folder in sorted(self._folders, key=len, reverse=True):
            if folder.strip("/") and folder in words:
                whole = rf"(?<![\w.-]){re.escape(folder)}(?![\w-])"
                words = re.sub(whole, self._folders[folder], words)
        return words

    def code(self, words: str, most: int = 200) -> str:
        return _code_span(_cut(" ".join(self.clean(words).split()), most))

    def line(self, words: str, most: int = 200) -> str:
        return _inert(_cut(" ".join(self.clean(words).split()), most))

    def quote(self, words: str, most: int, *, keep_end: bool = False) -> str:
        words = self.clean(words).strip()
        words = text.tail(words, most) if keep_end else _cut(words, most)
        return "\n".join(f"> {_inert(line.strip())}".rstrip() for line in words.splitlines())


def _cut(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[:most]}…"


def _inert(line: str) -> str:
    """No backslash stops a mention or a link, but nothing is live in a code span."""
    return _code_span(line) if _MARKUP.search(line) else line


def _code_span(line: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    gap = " " * (len(ticks) > 1)
    return f"{ticks}{gap}{line}{gap}{ticks}" if line else ""
