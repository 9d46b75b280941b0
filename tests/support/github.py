"""A mock of GitHub's API on a unix socket, for the real `gh`, around a bare repository."""

import itertools
import json
import re
import shutil
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

from support.repos import git
from support.waiting import until

TOKEN = "a-made-up-token-0123456789"
URL = "https://github.com/acme/shop/pull/1"
PATIENCE = 150
"""For a whole round, in which several agents may run one after the other."""

_PAGE = 3
_REPOSITORY = {
    "owner": {"login": "acme"},
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
}


def _page(nodes, cursor):
    """Shorter than was asked for, so that a few items need paging."""
    start = int(cursor or 0)
    more = {"hasNextPage": bool(nodes[start + _PAGE :]), "endCursor": str(start + _PAGE)}
    return {"nodes": nodes[start : start + _PAGE], "pageInfo": more}


class Repository:
    """It has room for one pull request. `me`, whom gh is logged in as, and `ann` may write."""

    def __init__(self, heeler, checkout, name):
        self.name, self.url = name, f"https://github.com/acme/{name}/pull/1"
        self.bare = heeler.folder / f"{name}.git"
        self.created, self.threads, self.requests = [], [], []
        self.state, self.decision, self.merge_commit = "OPEN", None, None
        self.checks, self.logs, self.reviews = {}, {}, []
        self.reported_head = None
        """As when GitHub has not caught up with a push."""
        self.outage = None
        """`offline`, `logged out` or `rate limit`."""
        self.limit_ends = 0
        self.after_reply = lambda: None
        self._ids = itertools.count(3_000_000_000)
        git(heeler.folder, "clone", "--bare", checkout, self.bare)
        git(checkout, "remote", "add", "origin", url := f"https://github.com/acme/{name}.git")
        git(checkout, "config", f"url.{self.bare}.insteadOf", url)
        git(checkout, "push", "--set-upstream", "origin", "main")

    @property
    def branch(self):
        return self.created[0]["headRefName"]

    @property
    def head(self):
        return git(self.bare, "rev-parse", self.branch)

    def show(self, path):
        return git(self.bare, "show", f"{self.branch}:{path}")

    def comment(self, path, line, body, by="ann", **fields):
        """Begin a thread, and return it."""
        thread = {"id": f"T{next(self._ids)}", "isResolved": False, "isOutdated": False}
        thread |= {"path": path, "line": line, "diffSide": "RIGHT", "comments": [], **fields}
        self.add(thread, body, by)
        self.threads.append(thread)
        return thread

    def add(self, thread, body, by="ann", **fields):
        number = next(self._ids)
        comment = {"id": f"C{number}", "databaseId": number, "body": body, "state": "SUBMITTED"}
        # As on GitHub, a member of the organisation need not have write access.
        comment |= {"author": {"login": by}, "authorAssociation": "MEMBER", **fields}
        thread["comments"].append(comment)

    def replies(self, thread):
        return [each["body"] for each in thread["comments"] if each["author"]["login"] == "me"]

    def until_reply(self, thread, count=1):
        what = f"a reply in {thread}"
        return until(lambda: self.replies(thread)[count - 1 :], what, PATIENCE)[0]

    def check(self, name, conclusion, log=""):
        """Report it for the head. An empty conclusion is that of a check that is running."""
        job = next(self._ids)
        self.logs[str(job)] = log
        self.checks.setdefault(self.head, {})[name] = {
            "__typename": "CheckRun",
            "name": name,
            "status": "COMPLETED" if conclusion else "IN_PROGRESS",
            "conclusion": conclusion,
            "detailsUrl": f"https://github.com/acme/{self.name}/actions/runs/7/job/{job}",
        }

    def until_asked(self, what="PullRequestByNumber", times=2):
        """After two more looks, the first of them has been acted on."""
        wanted = self.requests.count(what) + times
        until(lambda: self.requests.count(what) >= wanted, f"{what} to be asked for")

    def answer(self, path, given, authorization):
        named = re.search(r"PullRequest\w+|RepositoryInfo|reviewThreads", given.get("query", ""))
        self.requests.append(named[0] if named else path)
        if path == "/rate_limit":
            allowance = {"remaining": int(self.outage != "rate limit"), "reset": self.limit_ends}
            return 200, {"resources": {"graphql": allowance}}
        if self.outage == "logged out" or TOKEN not in authorization:
            return 401, {"message": "Bad credentials"}
        if self.outage == "rate limit":
            limited = {"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}
            return 200, {"errors": [limited]}
        if path == "/graphql":
            return 200, {"data": self._graphql(given["query"], given.get("variables", {}))}
        return self._rest(path.removeprefix(f"/repos/acme/{self.name}/"), given)

    def _graphql(self, query, variables):
        repository = {**_REPOSITORY, "id": self.name, "name": self.name}
        if "createPullRequest" in query:
            self.created.append(variables["input"])
            return {"createPullRequest": {"pullRequest": {"id": "P", "url": self.url}}}
        if "pullRequests(" in query:
            found = [self._pull_request()] if self.created and self.state == "OPEN" else []
            return {"repository": {**repository, "pullRequests": {"nodes": found}}}
        if "reviewThreads" in query:
            threads = [each | {"comments": _page(each["comments"], 0)} for each in self.threads]
            page = _page(threads, variables.get("endCursor"))
            return {"repository": {"pullRequest": {"reviewThreads": page}}}
        if "PullRequestReviewThread" in query:
            [thread] = (each for each in self.threads if each["id"] == variables["id"])
            return {"node": {"comments": _page(thread["comments"], variables["endCursor"])}}
        if "pullRequest(" in query:
            return {"repository": {"pullRequest": self._pull_request()}}
        return {"repository": repository}

    def _pull_request(self):
        head = self.reported_head or self.head
        rollup = {"contexts": {"nodes": list(self.checks.get(head, {}).values())}}
        return {
            **{"id": "P", "number": 1, "url": self.url, "state": self.state, "headRefOid": head},
            **{"baseRefName": "main", "headRefName": self.branch},
            "isDraft": self.created[0].get("draft", False),
            "mergeCommit": self.merge_commit and {"oid": self.merge_commit},
            "reviews": {"nodes": self.reviews},
            "reviewDecision": self.decision,
            "statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
        }

    def _rest(self, path, given):
        if found := re.fullmatch(r"collaborators/(.+)/permission", path):
            if found[1] == "hidden":
                return 403, {"message": "Must have push access to view collaborator permission."}
            return 200, {"permission": "write" if found[1] in ("me", "ann") else "read"}
        if (found := re.fullmatch(r"actions/jobs/(\d+)/logs", path)) and self.logs[found[1]]:
            return 200, self.logs[found[1]]
        if found := re.fullmatch(r"pulls/1/comments/(\d+)/replies", path):
            [thread] = (t for t in self.threads if t["comments"][0]["databaseId"] == int(found[1]))
            self.add(thread, given["body"], "me")
            self.after_reply()
            return 201, {}
        return 404, {"message": "Not Found"}


class GitHub(Repository):
    """The server, and `acme/shop` on it, which is the test's own repository."""

    def __init__(self, heeler):
        super().__init__(heeler, heeler.repo, "shop")
        self.others = []
        self._folder = Path(tempfile.mkdtemp(prefix="gh-", dir="/tmp"))
        self._server = ThreadingUnixStreamServer(str(self._folder / "api"), _Handler)
        self._server.github, self._server.daemon_threads = self, True
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        settings = f'version: "1"\nhttp_unix_socket: {self._folder / "api"}\n'
        (self._folder / "config.yml").write_text(settings)
        assert shutil.which("gh"), "These tests need gh."
        (heeler.folder / "programs/gh").symlink_to(shutil.which("gh"))
        heeler.environment |= {"GH_CONFIG_DIR": str(self._folder), "GH_TOKEN": TOKEN}
        heeler.environment |= {"GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._folder)

    def addressed(self, path, variables):
        names = [*path.split("/"), *variables.values(), *variables.get("input", {}).values()]
        return next((each for each in self.others if each.name in names), self)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        given = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        github = self.server.github.addressed(self.path, given.get("variables", {}))
        if github.outage == "offline":
            github.requests.append("offline")
            return
        code, answer = github.answer(self.path, given, self.headers.get("Authorization", ""))
        is_text = isinstance(answer, str)
        body = (answer if is_text else json.dumps(answer)).encode()
        with suppress(ConnectionError):
            self.send_response(code)
            self.send_header("Content-Type", "text/plain" if is_text else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


# It writes the file that has its step's name, and adds a line each time that it is reopened.
_AUTHOR = """
name=${HEELER_STEP:-lone}
cat "$1" >>"$PROMPTS/$name" && echo "--- end of $HEELER_RUN" >>"$PROMPTS/$name"
if grep -q 'Change nothing' "$1"; then :; else
    grep -q 'Break it' "$1" && [ "$name" != mend ] && touch broken
    [ "$name" = mend ] && rm -f broken
    for file in $(git diff --name-only --diff-filter=U); do
        both_sides=$(grep -v '^[<=>]' "$file"); echo "$both_sides" >"$file"
    done
    echo "$name $HEELER_RUN" >>"$name.txt" && git add -A && git commit -qm "Work on $name"
fi
echo "Wrote $PWD/$name.txt"
[ -z "$HEELER_STEP" ] || until heeler step done --summary "Wrote $PWD/$name.txt"; do :; done
"""


class Authors:
    """The default agent, whose prompts a test can read."""

    def __init__(self, heeler):
        self._folder = heeler.folder / "prompts"
        self._folder.mkdir()
        heeler.configure('default_agent = "author"')
        heeler.agent("author", f"PROMPTS={self._folder}\n{_AUTHOR}")

    def prompts(self, name):
        file = self._folder / name
        return re.split(r"--- end of \w+\n", file.read_text())[:-1] if file.exists() else []


def authored(name, *needs, **keys):
    return {"name": name, "needs": list(needs), "prompt": f"Write {name}.", **keys}


def until_pull_request(heeler, *command, **wanted):
    """That of the plan `work`, or of what the command shows."""

    def shown():
        return heeler(*command or ("plan", "status", "work"))["pull_request"]

    return heeler.until(
        lambda: wanted.items() <= (found := shown()).items() and found,
        lambda: f"{wanted} in {shown()}",
        timeout=PATIENCE,
    )
