"""What Heeler asks GitHub about a pull request. Any field of an answer may be missing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from msgspec import Struct, field

from ..system.gh import Denied, Gh, GhError, failure

_T = TypeVar("_T")

_ADDRESS = re.compile(r"https?://([^/]+)/([^/]+)/([^/]+)/pull/(\d+)")
_MOST_PAGES = 50
_LOG_BYTES = 256 * 2**10
_COLOURS = "--allow-escape-sequences"
_MAY_WRITE = ("admin", "maintain", "write")

_COMMENTS = """pageInfo { hasNextPage endCursor }
  nodes { id databaseId body state authorAssociation author { login } }"""
_THREADS = f"""query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {{
  repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{
    reviewThreads(first: 100, after: $endCursor) {{
      pageInfo {{ hasNextPage endCursor }}
      nodes {{
        id isResolved isOutdated path line originalLine diffSide
        comments(first: 100) {{ {_COMMENTS} }}
      }}
    }}
  }} }}
}}"""
_MORE_COMMENTS = f"""query($id: ID!, $endCursor: String) {{
  node(id: $id) {{ ... on PullRequestReviewThread {{
    comments(first: 100, after: $endCursor) {{ {_COMMENTS} }}
  }} }}
}}"""


class _Answer(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class Author(_Answer, frozen=True):
    login: str | None = None


class Commit(_Answer, frozen=True):
    oid: str | None = None


class Check(_Answer, frozen=True):
    """A check run, or else a commit's status, which has the last three fields instead."""

    name: str | None = None
    workflow_name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    started_at: str | None = None
    details_url: str | None = None
    context: str | None = None
    state: str | None = None
    target_url: str | None = None

    @property
    def title(self) -> str:
        return self.name or self.context or "a check"

    @property
    def result(self) -> str:
        return (self.conclusion or self.state or "").upper()


class Verdict(_Answer, frozen=True):
    id: str | int | None = None
    author: Author | None = None
    author_association: str | None = None
    state: str | None = None
    body: str | None = None


class Status(_Answer, frozen=True):
    state: str | None = None
    is_draft: bool | None = None
    head_ref_oid: str | None = None
    merge_commit: Commit | None = None
    review_decision: str | None = None
    reviews: list[Verdict] | None = None
    status_check_rollup: list[Check] | None = None


class Comment(_Answer, frozen=True):
    id: str | int | None = None
    database_id: int | None = None
    body: str | None = None
    state: str | None = None
    author: Author | None = None
    author_association: str | None = None

    @property
    def key(self) -> str:
        return f"comment {self.database_id or self.id}"

    @property
    def login(self) -> str:
        """Empty for an account that was deleted."""
        return (self.author and self.author.login) or ""


class _PageInfo(_Answer, frozen=True):
    has_next_page: bool | None = None
    end_cursor: str | None = None


class _Page(_Answer, Generic[_T], frozen=True):
    nodes: list[_T | None] = field(default_factory=list)
    page_info: _PageInfo | None = None

    @property
    def next(self) -> str | None:
        info = self.page_info
        return info.end_cursor if info and info.has_next_page else None


class Thread(_Answer, frozen=True):
    id: str = ""
    is_resolved: bool | None = None
    is_outdated: bool | None = None
    path: str | None = None
    line: int | None = None
    original_line: int | None = None
    diff_side: str | None = None
    page: _Page[Comment] = field(name="comments", default_factory=_Page[Comment])

    @property
    def comments(self) -> list[Comment]:
        return [each for each in self.page.nodes if each]


class _Data(_Answer, frozen=True):
    """Any level of a GraphQL answer on the way down to the threads."""

    data: "_Data | None" = None
    repository: "_Data | None" = None
    pull_request: "_Data | None" = None
    review_threads: _Page[Thread] | None = None
    node: Thread | None = None


class _Output(_Answer, frozen=True):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(_Answer, frozen=True):
    id: int | None = None
    name: str | None = None
    output: _Output | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun] = field(default_factory=list)


class _Allowance(Struct):
    remaining: int = 1
    reset: float = 0


class _Allowances(Struct):
    resources: dict[str, _Allowance] = field(default_factory=dict)


class GitHub:
    def __init__(self, gh: Gh, url: str) -> None:
        self._gh, self._url = gh, url
        found = _ADDRESS.match(url)
        self._host, self._owner, self._name, self._number = found.groups() if found else [""] * 4
        self._repository = f"repos/{self._owner}/{self._name}"

    def _api(self, *arguments: str) -> Sequence[str]:
        if not self._host:
            raise GhError("gh", f"{self._url} is not the address of a pull request on GitHub.")
        usual = self._host == "github.com" and not self._gh.environment.get("GH_HOST")
        return ["api", *arguments, *([] if usual else ["--hostname", self._host])]

    async def status(self) -> Status:
        """In one request, so that the checks are those of the head that it names."""
        fields = ",".join(Status.__struct_encode_fields__)
        return await self._gh.json(Status, "pr", "view", self._url, "--json", fields)

    async def threads(self) -> list[Thread]:
        where = ("-f", f"owner={self._owner}", "-f", f"name={self._name}")
        found: list[Thread] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            data = await self._query(_THREADS, cursor, *where, "-F", f"number={self._number}")
            pull = data.repository and data.repository.pull_request
            if not (page := pull and pull.review_threads):
                break
            found += filter(None, page.nodes)
            if not (cursor := page.next):
                break
        for thread in found:
            await self._complete(thread)
        return found

    async def _complete(self, thread: Thread) -> None:
        cursor = thread.page.next
        for _ in range(_MOST_PAGES):
            if not cursor:
                return
            more = (await self._query(_MORE_COMMENTS, cursor, "-f", f"id={thread.id}")).node
            thread.page.nodes.extend(more.comments if more else ())
            cursor = more and more.page.next

    async def _query(self, query: str, cursor: str | None, *variables: str) -> _Data:
        after = ["-f", f"endCursor={cursor}"] if cursor else []
        asking = self._api("graphql", "-f", f"query={query}", *variables, *after)
        return (await self._gh.json(_Data, *asking)).data or _Data()

    async def may_write(self, login: str) -> bool:
        """Raises `Denied` if GitHub does not say, as to somebody who cannot push there."""
        path = f"{self._repository}/collaborators/{quote(login, safe='')}/permission"
        answer = await self._gh.json(dict[str, Any], *self._api(path))
        return answer.get("permission") in _MAY_WRITE

    async def reply(self, comment: int, body: str) -> None:
        path = f"{self._repository}/pulls/{self._number}/comments/{comment}/replies"
        await self._gh.raw(*self._api(path, "-X", "POST", "-f", f"body={body}"))

    async def log(self, check: Check, head: str) -> str:
        """The end of what a check printed, or else what it reported. It may have neither."""
        job = re.search(r"/actions/runs/\d+/jobs?/(\d+)", check.details_url or "")
        if job and (printed := await self._job_log(job[1])):
            return printed
        query = f"check_name={quote(check.title, safe='')}"
        with suppress(Denied):
            listing = self._api(f"{self._repository}/commits/{head}/check-runs?{query}")
            for run in (await self._gh.json(_CheckRuns, *listing)).check_runs:
                if run.name == check.title:
                    output = run.output or _Output()
                    reported = "\n".join(filter(None, [output.title, output.summary, output.text]))
                    # In Actions, a job has the id of its check run.
                    return (not job and await self._job_log(str(run.id))) or reported
        return ""

    async def _job_log(self, job: str) -> str:
        asking = self._api(f"{self._repository}/actions/jobs/{job}/logs")
        done = await self._gh.attempt(*asking, tail=_LOG_BYTES)
        # A newer gh withholds coloured text without this option, which an older one refuses.
        if done.code and _COLOURS.encode() in done.out:
            done = await self._gh.attempt(*asking, _COLOURS, tail=_LOG_BYTES)
        if done.code and (error := failure(done)).code != "gh":
            raise error
        return "" if done.code else done.out.decode(errors="replace")

    async def limit_ends(self) -> float | None:
        """When the hour's allowance is renewed, if that is what ran out. Asking costs none."""
        with suppress(GhError):
            known = (await self._gh.json(_Allowances, *self._api("rate_limit"))).resources
            used = (known.get(name, _Allowance()) for name in ("core", "graphql"))
            return max((each.reset for each in used if not each.remaining), default=None)
        return None
