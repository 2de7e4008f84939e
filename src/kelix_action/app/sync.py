"""A sync: take people's steering, push the runner's branches, and make GitHub agree with the plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from kelix_action.app.plan_pulls import deliver_drafts
from kelix_action.app.sync_steering import Heard, listen, take_steering
from kelix_action.errors import MISUSE, KelixError
from kelix_action.github import changes, markdown, markers
from kelix_action.github.apply import Overtaken, Writer
from kelix_action.github.changes import Change
from kelix_action.github.client import Client, GitHubError, QuotaSpent
from kelix_action.github.diff import diff
from kelix_action.github.memory import MIRROR, Memory
from kelix_action.github.mirror import Mirror
from kelix_action.github.model import CLOSED_STATUSES, LABELS, Milestone, controls_for
from kelix_action.github.pulls import PullRefused
from kelix_action.github.signals import Signal
from kelix_action.github.survey import Survey
from kelix_action.loop.store import Store
from kelix_action.plan.ledger import Entry, entry
from kelix_action.plan.lint import require_readable
from kelix_action.system.terminal import say

__all__ = ["Synced", "first_sync", "sync", "take_steering"]

ROUNDS = 3  # for when people act while we write
FAILURES_IN_A_ROW = 3

Progress = Callable[[str], None]


@dataclass(slots=True)
class Synced:
    steering: list[Entry] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # made or, in a dry run, to be made
    left: list[Change] = field(default_factory=list)  # for the next sync
    problems: list[KelixError] = field(default_factory=list)
    pull_url: str = ""


def sync(store: Store, client: Client, *, dry_run: bool = False, progress: Progress = say) -> Synced:
    """Raises, before any write, if the plan or GitHub cannot be read. Later failures are `problems`."""
    result = Synced()
    crossed: list[Signal] = []
    for _ in range(ROUNDS):
        heard = listen(store, client, dry_run=dry_run, crossed=crossed)
        has_delivered, undelivered = deliver_drafts(store, client, heard.snapshot, progress, dry_run=dry_run)
        if has_delivered:
            again = listen(store, client)
            heard = replace(again, taken=heard.taken + again.taken)
        result.steering += heard.taken
        for item in heard.taken:
            progress(f"{item['by']} on #{item['issue']}: {item['did']}{' (refused)' * ('refused' in item)}")
        milestones = map(Milestone.read, client.pages("milestones", state="all"))
        mirror = Mirror(heard.snapshot, heard.surveyor.found, milestones, heard.pull)
        wanted = diff(
            mirror, _missing_labels(client, mirror.survey.memory), with_pull=store.remote is not None
        )
        if dry_run:
            result.changes = wanted
            break
        run = _Round(Writer(heard.surveyor, mirror), result, progress)
        try:
            run.apply(wanted)
        except KeyboardInterrupt:
            _remember(store, heard, run)
            raise
        result.problems += undelivered
        is_outdated = _remember(store, heard, run)
        result.pull_url = mirror.pull.url if mirror.pull and mirror.pull.is_open else ""
        crossed = run.writer.crossed
        if run.has_stopped or not (run.was_overtaken or crossed or is_outdated):
            break
    return result


def first_sync(store: Store) -> list[Change]:
    """What a repository with no issues would get. It needs no token."""
    snapshot = store.load()
    require_readable(snapshot.live)
    return diff(Mirror(snapshot, Survey(Memory([]))))


class _Round:
    def __init__(self, writer: Writer, result: Synced, progress: Progress) -> None:
        self.writer, self.result, self.progress = writer, result, progress
        self.has_stopped = self.was_overtaken = False
        self._failures = 0
        result.left, result.problems = [], []

    def apply(self, wanted: list[Change]) -> None:
        result, mirror, limits = self.result, self.writer.mirror, self.writer.client.limits
        work = [change for change in wanted if not isinstance(change, changes.WriteDashboard)]
        is_low = mirror.survey.is_cut_short
        for count, change in enumerate(work, 1):
            is_low = is_low or limits.low
            # The pull request and the dashboard are what the reserve is kept for.
            if (
                self.has_stopped
                or self.writer.has_rival
                or (is_low and not isinstance(change, changes.WritePull))
            ):
                result.left.append(change)
            else:
                self._attempt(change, f"[{count}/{len(wanted)}]")
        if is_low and result.left and not self.has_stopped:
            result.problems.append(QuotaSpent(limits.resumes_at()))
            mirror.notes.append(
                f"GitHub's rate limit stopped the last sync, with {len(result.left):,} changes left."
            )
        dashboard = mirror.survey.dashboard
        if dashboard is None or mirror.edits(dashboard, mirror.dashboard_face()):
            last = next(iter(wanted[len(work) :]), changes.WriteDashboard("update the dashboard"))
            if self.has_stopped or self.writer.has_rival:
                result.left.append(last)
            else:
                self._attempt(last, f"[{len(work) + 1}/{len(work) + 1}]")
        self.has_stopped |= is_low
        self.was_overtaken |= self.writer.has_rival

    def _attempt(self, change: Change, position: str) -> None:
        try:
            remark = self.writer.apply(change)
        except Overtaken:
            self.was_overtaken = True
            self.result.left.append(change)
        except KelixError as error:
            self.result.left.append(change)
            self._failed(change, error)
        else:
            self._failures = 0
            self.result.changes.append(change)
            self.progress(f"{position} {change.summary}{remark and f' ({remark})'}")

    def _failed(self, change: Change, error: KelixError) -> None:
        self.result.problems.append(error)
        if isinstance(change, changes.WritePull) and not isinstance(error, QuotaSpent):
            link = f": {error.link}" if isinstance(error, PullRefused) else "."
            cause = markdown.inline(f"{error.cause}; {error.remedy}")
            self.writer.mirror.notes.append(
                f"> [!IMPORTANT]\n> The pull request could not be written: {cause}{link}"
            )
            return
        self._failures += 1
        is_lasting = isinstance(error, QuotaSpent) or (
            isinstance(error, GitHubError) and error.exit_code == MISUSE
        )
        self.has_stopped = is_lasting or self._failures == FAILURES_IN_A_ROW


def _missing_labels(client: Client, memory: Memory) -> list[str]:
    """People can only pick a label that exists."""
    present = (
        set(LABELS) if memory.has_labels else {label["name"].lower() for label in client.pages("labels")}
    )
    return [name for name in LABELS if name not in present]


def _remember(store: Store, heard: Heard, run: _Round) -> bool:
    """Returns whether the plan moved meanwhile: we may then have undone what a newer sync wrote."""
    record, before = _record(heard, run), heard.snapshot
    if record is None and not run.result.changes:
        return False
    after = store.update(lambda _: [record] if record else [])
    return (after.owner_commit, after.live.backlog.text) != (before.owner_commit, before.live.backlog.text)


def _record(heard: Heard, run: _Round) -> Entry | None:
    """What is new to the ledger's memory, if anything."""
    survey, memory = run.writer.survey, run.writer.survey.memory
    issues = {task: issue for task, issue in survey.issues.items() if issue.number not in survey.gone}
    settled = {
        issue.number
        for task, issue in issues.items()
        if not issue.is_open
        and (block := markers.find(issue.body, markers.TASK, task))
        and block.status in CLOSED_STATUSES
    }
    dashboard = survey.dashboard and survey.dashboard.number
    labels_left = any(isinstance(change, changes.CreateLabel) for change in run.result.left)
    news = {
        "issues": {
            task: issue.number
            for task, issue in issues.items()
            if memory.numbers.get(task) != issue.number or (issue.is_open and issue.number in memory.closed)
        },
        "closed": sorted(settled - memory.closed),
        "adopted": {
            str(issue.number): sorted(issue.controls)
            for task, issue in issues.items()
            if task in survey.adopted
            and memory.controls.get(issue.number)
            != issue.controls
            == controls_for(run.writer.mirror.statuses[task])
        },
        "gone": sorted(survey.gone - memory.gone),
        "dashboard": dashboard != memory.dashboard and dashboard,
        "authors": sorted(run.writer.people.authors - memory.authors),
        "labels": not memory.has_labels and not labels_left,
        "posted": run.writer.posted,
    }
    comments = heard.comments
    is_reading_too_much = comments.pages > 1 and comments.newest > memory.comments_read
    if not any(news.values()) and not is_reading_too_much:
        return None
    facts = {name: value for name, value in {**news, "comments": comments.newest}.items() if value}
    return entry(MIRROR, repository=memory.repository, **facts)
