"""What the fake GitHub stores, and what people can do to it. `fake_github.py` is the way in."""

import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from itertools import count

BOT = "github-actions[bot]"
# Logins and their roles; anyone else is an outsider.
ROLES = {"octocat": "admin", "writer": "write", "triager": "triage"}


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **extra):
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, "documentation_url": "https://docs.example.invalid/rest", **extra}


@dataclass
class Issue:
    """An issue or, with `head`, a pull request."""

    number: int
    author: str
    title: str
    body: str | None
    created_at: str
    updated_at: str
    state: str = "open"
    state_reason: str | None = None
    closed_at: str | None = None
    edited_at: str | None = None
    milestone: int | None = None
    locked: bool = False
    comments: int = 0
    fate: str = ""  # "deleted" or "transferred"
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    events: list = field(default_factory=list)
    head: str = ""
    base: str = ""
    closed_sha: str = ""
    merged_at: str | None = None
    reviews: list = field(default_factory=list)


class Clock:
    """Stands in for the client's clock, so that waiting takes no time."""

    def __init__(self):
        self.skipped = 0.0
        self.sleeps = []

    def now(self):
        return time.time() + self.skipped

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.skipped += seconds


class State:
    def __init__(self):
        self.clock = Clock()
        self.reset()

    def reset(self):
        self.origin = None  # the bare repository (a Project) that pull requests look at
        self.default_branch = "main"
        self.roles = dict(ROLES)
        self.issues = {}  # by number; pull requests too
        self.milestones = {}
        self.labels = {}
        self.comments = []
        self.check_runs = []
        self._ids = count(1000)

    def new_id(self):
        return next(self._ids)

    def stamp(self):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.clock.now()))

    def later(self, seconds=5):
        """People are slower than the second that GitHub's timestamps resolve."""
        self.clock.skipped += seconds

    def open_issues(self):
        return [
            item for item in self.issues.values() if item.state == "open" and not (item.head or item.fate)
        ]

    def pulls(self):
        return [item for item in self.issues.values() if item.head]

    def comments_on(self, number):
        return [comment for comment in self.comments if comment["number"] == number]

    def open_issue(self, title, body=None, *, by="writer", labels=(), **fields):
        """`labels` are put on by the author, as an issue template's are."""
        now = self.stamp()
        issue = Issue(len(self.issues) + 1, by, title, body, now, now, **fields)
        self.issues[issue.number] = issue
        for name in labels:
            self.label(issue.number, name, by=by)
        return issue

    def label(self, number, name, *, by="writer"):
        self.labels.setdefault(name, {"name": name, "color": "ededed", "description": None})
        if name not in self.issues[number].labels:
            self.issues[number].labels.append(name)
            self._event(number, "labeled", by, label={"name": name, "color": "ededed"})

    def unlabel(self, number, name, *, by="writer"):
        if name in self.issues[number].labels:
            self.issues[number].labels.remove(name)
            self._event(number, "unlabeled", by, label={"name": name, "color": "ededed"})

    def edit(self, number, *, title=None, body=None, by="writer"):
        issue = self.issues[number]
        if title is not None and title != issue.title:
            self._event(number, "renamed", by, rename={"from": issue.title, "to": title})
            issue.title = title
        if body is not None and body != issue.body:
            issue.body = body
            issue.edited_at = issue.updated_at = self.stamp()

    def close(self, number, reason="completed", *, by="writer"):
        issue = self.issues[number]
        if issue.state == "open":
            issue.state, issue.state_reason, issue.closed_at = "closed", reason, self.stamp()
            issue.closed_sha = self.tip(issue.head) if issue.head else ""
            self._event(number, "closed", by)

    def reopen(self, number, *, by="writer"):
        issue = self.issues[number]
        if issue.head and self.origin:
            tip = self.tip(issue.head)
            if issue.merged_at or self.origin.git("merge-base", issue.closed_sha, tip) != issue.closed_sha:
                raise Refusal(
                    422, f"state cannot be changed. The {issue.head} branch was force-pushed or recreated."
                )
        if issue.state == "closed":
            issue.state, issue.state_reason, issue.closed_at = "open", "reopened", None
            self._event(number, "reopened", by)

    def comment(self, number, body, *, by="writer"):
        now = self.issues[number].updated_at = self.stamp()
        self.issues[number].comments += 1
        comment = {"id": self.new_id(), "number": number, "author": by, "body": body}
        self.comments.append(comment | {"created_at": now, "updated_at": now})
        return self.comments[-1]

    def review(self, number, body, *, by="writer", state="CHANGES_REQUESTED", comments=()):
        """`comments` are (path, line, text)."""
        review = {"id": self.new_id(), "author": by, "body": body, "state": state, "comments": list(comments)}
        self.issues[number].reviews.append(
            review | {"at": self.stamp(), "sha": self.tip(self.issues[number].head)}
        )

    def merge(self, number, how="merge", *, by="writer", delete_branch=False):
        """Merge, squash or rebase on the real `origin`, as the button does: no hook runs."""
        pull = self.issues[number]
        with tempfile.TemporaryDirectory() as folder:

            def git(*args):
                done = subprocess.run(["git", *args], cwd=folder, capture_output=True, text=True)
                if done.returncode:
                    raise Refusal(405, f"Pull Request is not mergeable: {done.stdout}{done.stderr}")

            git("clone", "-q", "--template=", "-b", pull.base, str(self.origin.root), ".")
            if how == "rebase":
                git("rebase", "-q", "--force-rebase", pull.base, f"origin/{pull.head}")
            elif how == "squash":
                git("merge", "-q", "--squash", f"origin/{pull.head}")
                git("commit", "-q", "-m", f"{pull.title} (#{number})")
            else:
                git("merge", "-q", "--no-ff", "-m", f"Merge pull request #{number}", f"origin/{pull.head}")
            self.origin.git("fetch", "-q", folder, f"HEAD:refs/heads/{pull.base}")
        self.close(number, by=by)
        pull.merged_at = pull.closed_at
        if delete_branch:
            self.origin.git("update-ref", "-d", f"refs/heads/{pull.head}")

    def tip(self, branch):
        if self.origin is None:
            return "0" * 40
        return self.origin.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False)

    def _event(self, number, kind, by, **facts):
        now = self.issues[number].updated_at = self.stamp()
        self.issues[number].events.append(
            {"id": self.new_id(), "event": kind, "by": by, "created_at": now, **facts}
        )
