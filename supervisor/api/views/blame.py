"""The answer about who wrote a line."""

from .general import View


class Blamed(View, frozen=True, kw_only=True):
    """With neither a step nor a run, Heeler knows of no agent that wrote the line."""

    step: str | None
    run: str | None
    commit: str | None
    summary: str
    via: str | None
    """The squash or copy of `commit` that git itself names."""
    among: tuple[str, ...]
    """The steps of a squash, where git has pruned the commits that would tell them apart."""
    file: str
    line: int

    @property
    def verdict(self) -> str:
        place = f"{self.file}:{self.line}"
        if who := self.step or self.run:
            return f"{who} wrote {place}."
        if self.among:
            lost = "git has pruned the commits that would tell which."
            return f"One of {', '.join(self.among)} wrote {place}. {lost}"
        return f"No step or worker that Heeler knows of wrote {place}."
