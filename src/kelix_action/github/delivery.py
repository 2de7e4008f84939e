"""The words with which work is handed over: the pull request, and each task's receipt."""

from __future__ import annotations

from collections.abc import Mapping

from kelix_action.github import markdown
from kelix_action.github.tables import by_name, reference, requirements_table, spend_text, table, within
from kelix_action.loop.snapshot import Snapshot
from kelix_action.plan.coverage import coverage
from kelix_action.plan.history import Spend
from kelix_action.plan.ledger import BY_OWNER, CHECKED, PROVEN, Entry
from kelix_action.plan.model import DONE, Task
from kelix_action.plan.spelling import first_few
from kelix_action.templates import render

WORK_CHARS, LIST_CHARS = 24_000, 7000
MEANINGS = {
    PROVEN: "the checks fail on the old code with this change's tests, and pass on the new code",
    CHECKED: "the checks pass, but they do not tell the old code from the new",
    BY_OWNER: "a person said so",
}


def pull_title(snapshot: Snapshot) -> str:
    names = list(dict.fromkeys(receipt["task"] for receipt in snapshot.offered))
    if len(names) == 1 and (task := snapshot.live.backlog.by_id.get(names[0])):
        return f"{task.title} ({task.id})"
    return first_few(names, 5) or "update the plan"


def pull_text(snapshot: Snapshot, numbers: Mapping[str, int]) -> str:
    plan, receipts = snapshot.live, snapshot.offered
    rewritten = [
        f"- {reference(receipt['task'], numbers)}: {_files(receipt)}"
        for receipt in receipts
        if receipt.get("rewritten_tests")
    ]
    rows = [_row(snapshot, receipt, numbers) for receipt in receipts]
    levels = {receipt["evidence"] for receipt in receipts}
    return render(
        "github/pull.md.j2",
        rewritten=within(rewritten, LIST_CHARS),
        work=table(("Task", "Issue", "Evidence", "Commit"), rows, WORK_CHARS),
        meanings={level: meaning for level, meaning in MEANINGS.items() if level in levels},
        has_peoples_commits=any(item["type"] == "intake" for item in snapshot.outstanding),
        edits=within(_plan_edits(snapshot, numbers), LIST_CHARS),
        requirements=requirements_table(plan, coverage(plan), numbers),
        spend=spend_text(_unmerged_spend(snapshot)),
        total_spend=spend_text(snapshot.history.spend()),
    )


def receipt_text(snapshot: Snapshot, receipt: Entry) -> str:
    checks = [
        (markdown.code(check["command"], 300), str(check["exit"])) for check in receipt.get("checks", [])
    ]
    return render(
        "github/receipt.md.j2",
        commit=snapshot.commits.get(receipt["id"], receipt["commit"]),
        evidence=receipt["evidence"],
        meaning=MEANINGS[receipt["evidence"]],
        rewritten=_files(receipt),
        checks=table(("Check", "Exit code"), checks, LIST_CHARS),
        spend=spend_text(Spend.of([receipt], calls=1)),
    )


def _row(snapshot: Snapshot, receipt: Entry, numbers: Mapping[str, int]) -> tuple[str, ...]:
    name = receipt["task"]
    task = snapshot.live.backlog.by_id.get(name)
    since = "" if task and task.status == DONE else f" (now {task.status if task else 'not in the plan'})"
    return (
        markdown.inline(f"{name}: {task.title}" if task else name, 120) + since,
        f"#{numbers[name]}" if name in numbers else "",
        receipt["evidence"] + ", rewrites tests" * bool(receipt.get("rewritten_tests")),
        snapshot.commits[receipt["id"]],
    )


def _files(receipt: Entry) -> str:
    paths = receipt.get("rewritten_tests", [])
    return first_few([markdown.code(path, 200) for path in paths], 20)


def _plan_edits(snapshot: Snapshot, numbers: Mapping[str, int]) -> list[str]:
    before, worked = snapshot.owner.backlog.by_id, {receipt["task"] for receipt in snapshot.offered}

    def edit(task: Task) -> str:
        old = before.get(task.id)
        if old is None:
            return f"new, {task.status}: {markdown.inline(task.title, 120)}"
        by_hand = f" (evidence: {BY_OWNER})" if task.status == DONE else ""
        return (
            "" if old.status == task.status or task.id in worked else f"{old.status} → {task.status}{by_hand}"
        )

    edited = sorted((task for task in snapshot.live.tasks if edit(task)), key=by_name)
    return [f"- {reference(task.id, numbers)}: {edit(task)}" for task in edited]


def _unmerged_spend(snapshot: Snapshot) -> Spend:
    """Failed attempts included."""
    entries = snapshot.outstanding
    calls = sum(item["type"] == "start" and "kept" not in item for item in entries)
    return Spend.of([item for item in entries if item["type"] == "receipt"], calls)
