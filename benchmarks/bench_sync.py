"""`kelix sync` against the fake GitHub on loopback: the requests that it costs, and its own time."""

import math

from benchmarks.harness import KELIX, measure
from tests.support.fake_github import FakeGitHub
from tests.support.loop import Loop, task
from tests.support.mirrored import BACKLOG, READY, ROADMAP
from tests.support.project import Project


class Case:
    def __init__(self, report, folder, name, count, requirements, unrelated):
        self.report, self.name, self.requirements = report, name, requirements
        self.github = FakeGitHub().serve()
        for number in range(unrelated):
            self.github.open_issue(f"T{number} crashes", "A report.", by="outsider")
        listed = "".join(f"- REQ-{number}: requirement {number}\n" for number in range(requirements))
        files = {ROADMAP: f"### Phase P1 — All\n\n{listed}"} if requirements else {}
        tasks = [self.task(number) for number in range(count)]
        self.repo = Loop.of(Project.create(folder / str(count) / "project"), tasks, files=files)
        self.github.origin = self.repo.add_origin()

    def task(self, number):
        fields = [f"deps: T{number - 50}"] * (number >= 50)
        fields += [f"req: REQ-{number % self.requirements}"] if self.requirements else []
        return task(f"T{number}", status="proposed", fields=" | ".join(fields))

    def sync(self, what, *args):
        github = self.github
        github.requests.clear()
        github.later()
        measured = measure([KELIX, "sync", *args], self.repo.root, env=github.environment)
        self.report.command(
            f"{self.name}: {what}", measured, f"{len(github.reads)} reads, {len(github.writes)} writes"
        )

    def writes_at_most(self, what, limit):
        """Beside one for each milestone that changed, and one for the dashboard."""
        self.sync(what)
        writes = self.github.writes
        shared = {
            item.path
            for item in writes
            if "/milestones" in item.path or item.reply.get("title") == "Kelix dashboard"
        }
        self.report.target(f"{self.name}: writes for {what}", len(writes) - len(shared), at_most=limit)


def run(report, folder):
    for name, count, requirements, unrelated in [
        ("10 tasks", 10, 0, 0),
        ("300 tasks, 30 REQs", 300, 30, 0),
        ("1,633 tasks", 1633, 0, 0),
        ("100 tasks among 5,000 issues", 100, 0, 5000),
    ]:
        case = Case(report, folder, name, count, requirements, unrelated)
        try:
            _measure(case, count)
        finally:
            case.github.shut_down()


def _measure(case, count):
    github, repo, target = case.github, case.repo, case.report.target
    case.sync("dry run", "--dry-run")
    case.sync("first sync")
    case.sync("unchanged")
    pages = math.ceil(len(github.open_issues()) / 100) + math.ceil(len(github.milestones) / 100)
    target(f"{case.name}: writes when unchanged", len(github.writes), at_most=0)
    target(f"{case.name}: reads when unchanged", len(github.reads), at_most=pages + 6)

    repo.write({BACKLOG: repo.read(BACKLOG) + case.task(count)})
    case.writes_at_most("a new task", 1)
    repo.edit(BACKLOG, "do T1 | status: proposed", "do it anew | status: ready")
    case.writes_at_most("a changed task", 2)

    repo.commit().git("push", "-q", "origin", "main")
    github.later(600)
    ours = [issue for issue in github.open_issues() if issue.author != "outsider"]
    for issue in ours[2 : 2 + count // 5]:
        github.label(issue.number, READY)
    case.sync("a fifth promoted by label")
    target(f"{case.name}: reads to promote a fifth", len(github.reads), at_most=pages + count // 4 + 14)
    case.sync("unchanged, with a pull request")
    target(f"{case.name}: reads with a pull request", len(github.reads), at_most=pages + 6)
