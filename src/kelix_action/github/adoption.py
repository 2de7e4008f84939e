"""New tasks from people's words: an ordinary issue, or a review that requests changes."""

from __future__ import annotations

import re

from kelix_action.errors import WorkFailed
from kelix_action.github import markdown
from kelix_action.github.model import Issue
from kelix_action.github.signals import Outcome, Signal
from kelix_action.github.visible import drawn, visible_text
from kelix_action.loop import steering
from kelix_action.loop.messages import one_line
from kelix_action.loop.snapshot import Snapshot
from kelix_action.plan.model import KELIX, READY, Plan, Task
from kelix_action.plan.replay import free_id

TITLE_CHARS = 80
REVIEW_PRIORITY = 100
# A reviewer writes to a colleague, and not to these rules.
WORDING_RULES = "no_acceptance_signal, unfalsifiable_wording, multiple_deliverables"

# The labels of the issue form's fields, which GitHub writes into the body as headings.
CHANGE, ACCEPTANCE, WHY, DEPS, REQS = FORM = (
    "What should change",
    "How to tell that it is done",
    "Why",
    "Depends on",
    "Requirements",
)
_HEADING = re.compile(rf"^### ({'|'.join(FORM)})[ \t]*$", re.MULTILINE)


def adopt(snapshot: Snapshot, signal: Signal) -> Outcome:
    if signal.source is None:
        raise WorkFailed(
            "this is not an open issue that could become a task", "name a task: `/kelix promote T1`"
        )
    # A label and a command, or two commands, may ask for the same issue before a sync has answered.
    for known in snapshot.live.tasks:
        is_new = known.id not in snapshot.owner.backlog.by_id
        if is_new and known.by != KELIX and known.notes.get("issue") == str(signal.source.number):
            return Outcome(answer=f"This issue is already task {markdown.code(known.id)}.")
    task = task_from_issue(signal.source, snapshot.live)
    entries = steering.add_task(snapshot, task, by=signal.by)
    later = "Later edits to this issue do not change the task; edit it in the backlog."
    return Outcome(entries, f"This issue is now task {markdown.code(task.id)}, and it is ready. {later}")


def take_review(snapshot: Snapshot, signal: Signal) -> Outcome:
    if not signal.text:
        raise WorkFailed("the review does not say what to change", "request changes again, with a comment")
    name = free_id(f"REVIEW-{signal.issue}", snapshot.live.backlog.by_id)
    title = one_line(
        f"make the changes that {signal.by} requested in pull request {signal.issue}", TITLE_CHARS
    )
    notes = {"details": _without_blank_lines(signal.text), "lint-disable": WORDING_RULES}
    entries = steering.add_task(
        snapshot, Task(name, title, READY, REVIEW_PRIORITY, notes=notes), by=signal.by
    )
    return Outcome(entries, f"The review is now task {markdown.code(name)}, and it is ready.")


def task_from_issue(issue: Issue, plan: Plan) -> Task:
    """Nothing in an issue can set `verify`, `files` or `proof`: those run commands and loosen rules."""
    fields = _form_fields(visible_text(issue.body))
    acceptance = fields.get(ACCEPTANCE) and f"Acceptance: {fields[ACCEPTANCE]}"
    title = one_line(drawn(issue.title))
    long_title = title * (len(title) > TITLE_CHARS)
    details = "\n".join(filter(None, (long_title, fields.get(""), fields.get(CHANGE), acceptance)))
    notes = {"rationale": fields.get(WHY, ""), "details": details, "issue": str(issue.number)}
    deps, reqs = (
        tuple(dict.fromkeys(re.findall(r"[^\s,`]+", fields.get(name, "")))) for name in (DEPS, REQS)
    )
    phases = {item.id: item.phase for item in plan.roadmap.requirements}
    for dep in deps:
        steering.find_task(plan, dep)
    if unknown := [req for req in reqs if req not in phases]:
        raise WorkFailed(f"the roadmap has no requirement {one_line(unknown[0], 80)}", "correct the issue")
    return Task(
        free_id(f"ISSUE-{issue.number}", plan.backlog.by_id),
        one_line(title, TITLE_CHARS) or f"issue {issue.number}",
        READY,
        deps=deps,
        phase=phases[reqs[0]] if reqs else "",
        reqs=reqs,
        notes={name: _without_blank_lines(text) for name, text in notes.items() if text},
    )


def _form_fields(text: str) -> dict[str, str]:
    """By label, with "" for what is outside the form. In other issues these headings are ordinary text."""
    parts = _HEADING.split(text)
    if CHANGE not in parts[1::2]:
        return {"": text}
    fields = {"": parts[0].strip()}
    for label, value in zip(parts[1::2], parts[2::2], strict=True):
        if value.strip() != "_No response_":
            fields[label] = f"{fields.get(label, '')}\n{value}".strip()
    return fields


def _without_blank_lines(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.splitlines() if line.strip())
