"""STATE.md: where the project is. It is computed, and read only for what the plan cannot tell."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from kelix_action.plan.coverage import coverage
from kelix_action.plan.markdown import BOM, split_lines
from kelix_action.plan.model import DONE, DROPPED, Plan

SELECTING = "selecting"
_TEXTS = ("milestone", "phase", "current_task", "last_task", "last_verified_commit")
_COUNTS = ("done", "total")


@dataclass(slots=True)
class State:
    milestone: str = ""
    phase: str = ""
    current_task: str = SELECTING
    last_task: str = ""
    last_verified_commit: str = ""
    done: int = 0
    total: int = 0
    blockers: list[str] = field(default_factory=list)


def compute_state(
    plan: Plan, *, current_task: str = SELECTING, last_task: str = "", last_verified_commit: str = ""
) -> State:
    """Once all phases are closed, the milestone stays and the phase is empty. Dropped tasks don't count."""
    gate = coverage(plan)
    position = gate.phase or (gate.closed[-1] if gate.closed else None)
    statuses = [task.status for task in plan.tasks]
    return State(
        milestone=position.milestone if position else "",
        phase=gate.phase.id if gate.phase else "",
        current_task=current_task,
        last_task=last_task,
        last_verified_commit=last_verified_commit,
        done=statuses.count(DONE),
        total=len(statuses) - statuses.count(DROPPED),
        blockers=gate.blockers,
    )


def render_state(state: State) -> str:
    lines = [" ".join(f"- {name}: {getattr(state, name)}".split()) for name in (*_TEXTS, *_COUNTS)]
    blockers = [f"  - {' '.join(blocker.split())}" for blocker in state.blockers]
    return "\n".join(["# Kelix state", "", *lines, "- blockers:", *blockers, ""])


def read_state(text: str) -> State:
    """Lines that are not part of the schema are passed over."""
    state = State()
    name = ""
    for line in split_lines(text.removeprefix(BOM)):
        item = re.match(r"(\s*+)[-*+]\s++(.*)", line)
        if item and item[1] and name == "blockers":
            if item[2].strip() != "(none)":
                state.blockers.append(item[2].strip())
        elif item:
            name, _, value = (part.strip() for part in item[2].partition(":"))
            if name in _TEXTS:
                setattr(state, name, value)
            elif name in _COUNTS and re.fullmatch(r"\d{1,9}", value):
                setattr(state, name, int(value))
    return state
