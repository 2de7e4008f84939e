"""Which task runs next."""

from __future__ import annotations

from kelix_action.plan.coverage import coverage
from kelix_action.plan.model import DONE, KELIX, PROPOSED, READY, Plan, Task


def runnable_statuses(plan: Plan) -> tuple[str, ...]:
    return (READY, PROPOSED) if plan.settings.autonomy.level == "high" else (READY,)


def candidates(plan: Plan) -> list[Task]:
    """The tasks that could start now, best first."""
    statuses = runnable_statuses(plan)
    tasks = plan.backlog.by_id.values()
    done = {task.id for task in tasks if task.status == DONE}
    active = coverage(plan).phase

    def rank(task: Task) -> tuple[bool, bool, int, int]:
        distance = 0 if active is None or task.phase == active.id else 2 if task.phase else 1
        return task.by == KELIX, task.status != READY, distance, -task.priority

    return sorted(
        (task for task in tasks if task.status in statuses and done.issuperset(task.deps)), key=rank
    )
