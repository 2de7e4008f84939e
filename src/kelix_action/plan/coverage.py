"""Which requirements are met, and so which phase is open."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from kelix_action.plan.model import DONE, DROPPED, Phase, Plan, Task

UNCOVERED, IN_PROGRESS, COVERED = "uncovered", "in-progress", "covered"


@dataclass(slots=True)
class Coverage:
    """`tasks` leaves dropped tasks out. `closed` has every covered phase, even after the active one."""

    state: dict[str, str]
    tasks: dict[str, list[Task]]
    phase: Phase | None
    closed: list[Phase]
    blockers: list[str]


def coverage(plan: Plan) -> Coverage:
    by_req: dict[str, list[Task]] = {requirement.id: [] for requirement in plan.roadmap.requirements}
    by_phase = defaultdict(list)
    for task in plan.tasks:
        if task.status != DROPPED:
            by_phase[task.phase].append(task)
            for name in task.reqs:
                if name in by_req:
                    by_req[name].append(task)
    state = {name: _state(tasks) for name, tasks in by_req.items()}
    phase_state = {name: _state(tasks) for name, tasks in by_phase.items()}
    result = Coverage(state, by_req, None, [], [])
    for phase in plan.roadmap.phases:
        parts = {requirement.id: state[requirement.id] for requirement in phase.requirements}
        parts = parts or {phase.id: phase_state.get(phase.id, UNCOVERED)}
        gaps = [f"{name} {value}" for name, value in parts.items() if value != COVERED]
        if not gaps:
            result.closed.append(phase)
        elif result.phase is None:
            result.phase, result.blockers = phase, gaps if phase.requirements else []
    return result


def _state(tasks: list[Task]) -> str:
    if not tasks:
        return UNCOVERED
    return COVERED if all(task.status == DONE for task in tasks) else IN_PROGRESS
