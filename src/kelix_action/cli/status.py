"""`kelix status`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from kelix_action.app.status import Status, load_status
from kelix_action.cli.json_output import print_json
from kelix_action.errors import OK
from kelix_action.plan.model import BLOCKED
from kelix_action.plan.selection import candidates
from kelix_action.plan.spelling import counted, shortened
from kelix_action.system.files import find_root
from kelix_action.system.terminal import say

ROWS = 60
TEXT_WIDTH = 80


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text", help="json lists every task")
    parser.add_argument("--all", action="store_true", help=f"show more than {ROWS} rows of each list")


def execute(args: argparse.Namespace) -> int:
    status = load_status(find_root(args.path))
    if args.format == "json":
        print_json(status.as_json())
        return OK
    sections = {
        "Features": [f"{stage:12}  {folder}" for folder, stage in status.stages.items()],
        "Requirements": _requirements(status),
        "Blockers": _blockers(status),
        "Running": [f"{claim['task']}  {claim['role']}, since {claim['at']}" for claim in status.claims],
        "Tasks": _tasks(status),
    }
    lines = list(_overview(status))
    for heading, rows in sections.items():
        shown = rows if args.all else rows[:ROWS]
        if rows:
            lines += ["", heading, *(f"  {row}" for row in shown)]
        if len(shown) < len(rows):
            lines.append(f"  and {len(rows) - len(shown):,} more (see --all)")
    say("\n".join(lines))
    return OK


def _overview(status: Status) -> Iterator[str]:
    state, phase = status.state, status.coverage.phase
    if state.milestone:
        yield f"Milestone: {state.milestone}"
    if phase:
        yield f"Phase: {phase.id}  {phase.title}".rstrip()
    elif status.coverage.closed:
        yield "Phase: all are closed"
    yield f"Done: {state.done:,} of {counted(state.total, 'task')}"
    if status.snapshot and (unmerged := status.snapshot.unmerged):
        yield f"To accept: {counted(len(unmerged), 'verified task')} on {status.snapshot.work_branch}"
    claimed = {claim["task"] for claim in status.claims}
    following = next((task for task in candidates(status.plan) if task.id not in claimed), None)
    if status.stopped:
        yield f"Stopped: {status.stopped}"
    elif following and (unplanned := status.features.why_waiting(following)):
        yield f"Next: {unplanned}"
    elif following:
        yield f"Next: {following.id}  {shortened(following.title, TEXT_WIDTH)}"
    elif state.done < state.total and not claimed:
        yield "Next: nothing can start; `kelix promote ID` makes a task ready"


def _requirements(status: Status) -> list[str]:
    """Those of the active phase, or all once every phase is closed."""
    gate = status.coverage
    requirements = gate.phase.requirements if gate.phase else status.plan.roadmap.requirements
    width = min(20, max((len(item.id) for item in requirements), default=0))
    return [
        f"{item.id:{width}}  {gate.state[item.id]:11}  {shortened(item.text, TEXT_WIDTH)}"
        for item in requirements
    ]


def _blockers(status: Status) -> list[str]:
    blocked = [
        f"{task.id} blocked: {shortened(' '.join(task.notes.get('diagnosis', 'no diagnosis').split()), 200)}"
        for task in status.plan.tasks
        if task.status == BLOCKED
    ]
    cycle = [f"dependency cycle among {', '.join(status.waves.cyclic)}"] if status.waves.cyclic else []
    return [*status.state.blockers, *blocked, *cycle]


def _tasks(status: Status) -> list[str]:
    wave = status.waves.number
    pending = sorted(
        (task for task in status.plan.tasks if not task.finished), key=lambda task: wave[task.id]
    )
    width = min(20, max((len(task.id) for task in pending), default=0))
    digits = len(str(max(wave.values(), default=0)))
    return [
        f"wave {wave[task.id]:<{digits}}  {task.id:{width}}  {task.status:8}  "
        + shortened(task.title, TEXT_WIDTH)
        for task in pending
    ]
