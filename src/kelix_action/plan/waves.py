"""Which tasks may run side by side."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from kelix_action.plan.graph import tangles
from kelix_action.plan.model import DONE, Task


@dataclass(slots=True)
class Waves:
    number: dict[str, int]
    cyclic: list[str]


def waves(tasks: Iterable[Task]) -> Waves:
    """Tasks that can never start (on or behind a cycle, or a missing or dropped task) share a final wave."""
    by_id: dict[str, Task] = {}
    for task in tasks:
        by_id.setdefault(task.id, task)
    done = {name for name, task in by_id.items() if task.status == DONE}
    waits = {name: set(task.deps) - done for name, task in by_id.items() if not task.finished}
    dependants = defaultdict(list)
    for name, deps in waits.items():
        for dep in deps:
            dependants[dep].append(name)
    number: dict[str, int] = {}
    wave, depth = [name for name, deps in waits.items() if not deps], 0
    while wave:
        following = []
        for name in wave:
            number[name] = depth
            for dependant in dependants.get(name, ()):
                waits[dependant].remove(name)
                if not waits[dependant]:
                    following.append(dependant)
        wave, depth = following, depth + 1
    stuck = {name: [dep for dep in deps if dep in waits] for name, deps in waits.items() if deps}
    cyclic = {name for tangle in tangles(stuck) for name in tangle}
    return Waves(
        {name: number.get(name, depth) for name in waits}, [name for name in stuck if name in cyclic]
    )
