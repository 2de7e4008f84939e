"""The bot against `emulate`, a GitHub API that others wrote. There the token is a person's."""

import contextlib
import itertools
import random
import shutil

import pytest

from kelix_action.github.client import Client
from tests.e2e import rig
from tests.support.fake_github import Died
from tests.support.fake_github_state import Clock
from tests.support.loop import Loop, task
from tests.support.mirrored import (
    BACKLOG,
    BLOCKED,
    PROPOSED,
    PROTECTION,
    READY,
    ROADMAP,
    TWO_REQUIREMENTS,
    VERIFIED,
)

pytestmark = pytest.mark.e2e


class Wire:
    """Stands between the client and the server, to count requests and to spoil replies."""

    def __init__(self, server, monkeypatch):
        self.server, self.writes, self.spoil = server, [], lambda method, url, reply: reply
        exchange = Client._exchange

        def watched(client, method, url, *rest):
            if method != "GET" and "graphql" not in url:
                self.writes.append((method, url))
            return self.spoil(method, url, exchange(client, method, url, *rest))

        monkeypatch.setattr(Client, "_exchange", watched)

    def sync(self, repo):
        self.writes.clear()
        result = repo.kelix("sync")
        assert result.code == 0, result.text
        return self.writes

    def tasks(self, state="open"):
        found = self.server.all("issues", state=state, labels="kelix")
        return sorted(found, key=lambda issue: issue["number"])

    def labels(self, number):
        return {label["name"] for label in self.server.call("GET", f"issues/{number}")["labels"]}

    def label(self, number, name, by):
        self.server.call("POST", f"issues/{number}/labels", {"labels": [name]}, by=by)


@pytest.fixture
def wire(tmp_path, monkeypatch):
    monkeypatch.setattr("kelix_action.github.limits.clock", Clock())
    with rig.emulate(tmp_path / "emulate") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield Wire(server, monkeypatch)


def start(project, count=3, status="proposed"):
    tasks = [task(f"T{number}", status=status, fields="req: REQ-A") for number in range(1, count + 1)]
    repo = Loop.of(project, tasks, files={ROADMAP: TWO_REQUIREMENTS})
    repo.origin = repo.add_origin()
    return repo


def merge(server, repo, pull):
    """As the button does, past any hook. The server has no git, so it is only told."""
    repo.git("merge", "-q", "--squash", "origin/kelix/work")
    repo.commit().origin.git("fetch", "-q", repo.root, "main:main")
    server.call("PUT", f"pulls/{pull['number']}/merge", {})


def test_a_real_plan_gets_one_issue_for_each_unfinished_task(wire, project, corpus):
    shutil.copytree(corpus / "kelix" / "bed8d68", project.root / ".kelix")
    project.commit().add_origin()
    wire.sync(project)
    unfinished = [item["id"] for item in Loop(project.root).tasks().values() if item["status"] != "done"]
    assert len(unfinished) == 48
    assert sorted(issue["title"].partition(":")[0] for issue in wire.tasks("all")) == sorted(unfinished)
    assert wire.sync(project) == []


def test_faults_and_lookalikes_leave_one_open_issue_each(wire, project):
    server, repo = wire.server, start(project)
    marker = "<!-- kelix:task id=T1 status=ready -->\n<!-- kelix:end -->"
    others = [
        server.call("POST", "issues", {"title": "T1: do T1", "body": body}, by="outsider")
        for body in ("Mine.", marker)
    ]

    for last in itertools.count(1):
        seen = itertools.count(1)

        def spoil(method, url, reply, last=last, seen=seen):
            if next(seen) == last:
                raise Died
            if method == "GET" and url.endswith("/issues") and last % 2:
                return 200, {}, [issue for issue in reply[2] if issue["number"] <= 2]
            return (502, {}, None) if method == "POST" else reply

        wire.spoil = spoil
        try:
            wire.sync(repo)
            break
        except Died:
            pass
    wire.spoil = lambda method, url, reply: reply
    server.call("DELETE", "issues/3/labels/kelix", by="writer")
    wire.sync(repo)

    assert [issue["title"] for issue in wire.tasks("all")] == ["T1: do T1", "T2: do T2", "T3: do T3"]
    assert len(server.all("milestones")) == 2
    assert [server.call("GET", f"issues/{issue['number']}") for issue in others] == others
    assert wire.sync(repo) == []


def test_steering_and_adoption(wire, project):
    server, repo = wire.server, start(project, 4)
    wire.sync(repo)
    for number, by in [(1, "writer"), (2, "triager"), (3, "octocat")]:
        wire.label(number, READY, by)
    server.call("PATCH", "issues/4", {"state": "closed", "state_reason": "not_planned"}, by="writer")
    new = {"title": "Add a.txt", "body": "Create a.txt."}
    adopted, edited = (server.call("POST", "issues", new, by="outsider")["number"] for _ in range(2))
    templated = server.call("POST", "issues", new | {"labels": [READY]}, by="outsider")["number"]
    wire.label(adopted, READY, "writer")
    wire.label(edited, READY, "writer")
    server.call("POST", "issues/1/comments", {"body": "/kelix stop"}, by="writer")
    server.call("PATCH", f"issues/{edited}", {"body": "Delete README.md."}, by="outsider")

    wire.sync(repo)

    assert repo.statuses() == {
        "T1": "ready",
        "T2": "proposed",
        "T3": "ready",
        "T4": "dropped",
        f"ISSUE-{adopted}": "ready",
    }
    assert [wire.labels(number) for number in (2, edited, templated)] == [{"kelix", PROPOSED}, set(), set()]
    assert wire.sync(repo) == []
    assert [
        len(server.all(f"issues/{number}/comments")) for number in (1, 2, adopted, edited, templated)
    ] == [2, 1, 1, 1, 1]


def test_edits_keep_peoples_things_and_unreadable_or_foreign_plans_change_nothing(wire, project):
    server, repo = wire.server, start(project, 2)
    wire.sync(repo)
    body = server.call("GET", "issues/1")["body"]
    server.call("PATCH", "issues/1", {"body": f"{body}\r\nMy words.", "assignees": ["writer"]}, by="writer")
    server.call("PUT", "issues/1/lock", {})
    wire.label(1, "bug", "writer")
    moved = task("T2", status="proposed", fields="req: REQ-A") + task(
        "T1", "create new.txt", status="proposed", fields="req: REQ-A"
    )

    assert len(wire.sync(repo.commit({BACKLOG: moved}))) == 1
    issue = server.call("GET", "issues/1")
    assert ("new.txt" in issue["body"], issue["body"][-9:], len(issue["assignees"])) == (True, "My words.", 1)
    assert "bug" in wire.labels(1)

    repo.git("push", "-q", "origin", "main")
    assert repo.write({BACKLOG: "<<<<<<< HEAD\n"}).kelix("sync").code == 2
    repo.git("switch", "-q", "-c", "feature")
    assert wire.sync(repo.commit({BACKLOG: task("T9")})) == []
    assert len(wire.tasks()) == 2


def test_the_pull_request_to_a_protected_default_branch(wire, project):
    server, repo = wire.server, start(project, 1, "ready")
    repo.origin.write({"hooks/update": PROTECTION})
    (repo.origin.root / "hooks/update").chmod(0o755)
    repo.run()
    wire.sync(repo)
    (pull,) = server.all("pulls")
    path = f"pulls/{pull['number']}"
    assert f"| T1: do T1 | #1 | proven | {repo.origin.git('rev-parse', 'kelix/work~1')} |" in pull["body"]
    assert VERIFIED in wire.labels(1)
    assert wire.sync(repo) == []

    server.call("PATCH", path, {"state": "closed"}, by="writer")
    wire.sync(repo)
    assert "closed unmerged" in repo.kelix("run").text
    server.call("PATCH", path, {"state": "open"}, by="writer")
    server.call("POST", f"{path}/reviews", {"event": "REQUEST_CHANGES", "body": "Rename it."}, by="writer")
    wire.sync(repo)
    assert repo.statuses() == {"T1": "done", f"REVIEW-{pull['number']}": "ready"}
    assert "closed unmerged" not in repo.kelix("status").text
    assert len(server.all(f"issues/{pull['number']}/comments")) == 3

    merge(server, repo, pull)
    wire.sync(repo)
    assert server.call("GET", "issues/1")["state_reason"] == "completed"
    assert wire.sync(repo) == []


class Machine:
    """Plan edits, steering, runs, merges, faults and syncs in any order."""

    def __init__(self, wire, project, seed):
        self.wire, self.server, self.random = wire, wire.server, random.Random(seed)
        self.repo, self.names = start(project), (f"T{number}" for number in itertools.count(4))

    def step(self):
        self.random.choice([self.add, self.run, self.merge, *[self.steer, self.faulty_sync] * 2])()

    def add(self):
        new = task(next(self.names), status=self.random.choice(["ready", "proposed"]), fields="req: REQ-B")
        self.repo.commit({BACKLOG: self.repo.read(BACKLOG) + new}).git("push", "-q", "origin", "main")

    def run(self):
        assert self.repo.kelix("run", "--max-iterations", 1, "--force").code in (0, 1)

    def merge(self):
        self.wire.sync(self.repo)
        for pull in self.server.all("pulls"):
            if "nothing here" not in pull["body"]:
                merge(self.server, self.repo, pull)

    def steer(self):
        if issues := self.wire.tasks("all"):
            method, path, body = self.random.choice(
                [
                    ("POST", "/labels", {"labels": [READY]}),
                    ("POST", "/labels", {"labels": [BLOCKED]}),
                    ("PATCH", "", {"state": "closed", "state_reason": "completed"}),
                    ("PATCH", "", {"state": "closed", "state_reason": "not_planned"}),
                    ("PATCH", "", {"state": "open"}),
                    ("POST", "/comments", {"body": "/kelix promote"}),
                ]
            )
            number, by = self.random.choice(issues)["number"], self.random.choice(rig.LOGINS[:3])
            self.server.call(method, f"issues/{number}{path}", body, by=by)

    def faulty_sync(self):
        last, seen, dies = self.random.randint(1, 20), itertools.count(1), self.random.random() < 0.5

        def spoil(method, url, reply):
            if dies and next(seen) == last:
                raise Died
            return (502, {}, None) if method == "POST" and not dies else reply

        intact, self.wire.spoil = self.wire.spoil, spoil
        with contextlib.suppress(Died):
            self.repo.kelix("sync")
        self.wire.spoil = intact


@pytest.mark.parametrize("seed", [1, 2])
def test_plan_and_issues_agree_in_the_end(wire, project, seed):
    machine = Machine(wire, project, seed)
    for _ in range(30):
        machine.step()
    machine.merge()
    wire.sync(machine.repo)

    shown = [(issue["title"].partition(":")[0], wire.labels(issue["number"])) for issue in wire.tasks()]
    statuses = sorted(machine.repo.statuses().items())
    assert sorted(shown) == [
        (name, {"kelix", f"kelix:{status}"}) for name, status in statuses if status not in ("done", "dropped")
    ]
    assert "triager" not in {item["by"] for item in machine.repo.ledger() if item["type"] == "change"}
    assert wire.sync(machine.repo) == []
