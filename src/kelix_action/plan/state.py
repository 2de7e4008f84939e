"""STATE.md: where the project is. It is computed, and never read back."""

from __future__ import annotations

from dataclasses import dataclass, field

from kelix_action.plan.coverage import coverage
from kelix_action.plan.model import DONE, DROPPED, Plan

SELECTING = "selecting"
_FIELDS = ("milestone", "phase", "current_task", "last_task", "last_verified_commit", "done", "total")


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
    lines = [" ".join(f"- {name}: {getattr(state, name)}".split()) for name in _FIELDS]
    blockers = [f"  - {' '.join(blocker.split())}" for blocker in state.blockers]
    return "\n".join(["# Kelix state", "", *lines, "- blockers:", *blockers, ""])
