"""Where the plan stands: from the live plan where there is a ledger, and from the files alone otherwise."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kelix_action.plan import paths
from kelix_action.plan.coverage import Coverage, coverage
from kelix_action.plan.lint import require_readable
from kelix_action.plan.model import DONE, OWNER, Plan, Task
from kelix_action.plan.state import State, compute_state
from kelix_action.plan.waves import Waves, waves
from kelix_action.system.features import Features
from kelix_action.system.files import DiskFiles, load_config, load_plan

if TYPE_CHECKING:
    from kelix_action.loop.snapshot import Snapshot

_CLAIM_KEYS = ("task", "role", "seat", "run", "at", "expires")


@dataclass(slots=True)
class Status:
    """`snapshot` is None until the runner has recorded anything. `stopped` is why it may start nothing."""

    plan: Plan
    state: State
    coverage: Coverage
    waves: Waves
    snapshot: Snapshot | None
    stopped: str
    features: Features

    @property
    def claims(self) -> list[dict[str, Any]]:
        claims = self.snapshot.history.claims.values() if self.snapshot else ()
        return [{key: claim.get(key) for key in _CLAIM_KEYS} for claim in claims if "task" in claim]

    @property
    def stages(self) -> dict[str, str]:
        """Each feature's stage, by its folder."""
        return {item.folder or ".": item.stage(tasks) for item, tasks in self.features.all(self.plan).items()}

    def evidence(self, task: Task) -> str | None:
        if self.snapshot:
            return self.snapshot.evidence(task)
        return OWNER if task.status == DONE else None

    def as_json(self) -> dict[str, Any]:
        return {
            "milestone": self.state.milestone,
            "phase": self.state.phase,
            "done": self.state.done,
            "total": self.state.total,
            "blockers": self.state.blockers,
            "claims": self.claims,
            "features": [{"folder": folder, "stage": stage} for folder, stage in self.stages.items()],
            "tasks": [
                {
                    "id": task.id,
                    "title": task.title,
                    "status": task.status,
                    "priority": task.priority,
                    "by": task.by,
                    "deps": task.deps,
                    "phase": task.phase,
                    "reqs": task.reqs,
                    "wave": self.waves.number.get(task.id),
                    "evidence": self.evidence(task),
                }
                for task in self.plan.tasks
            ],
            "requirements": [
                {"id": item.id, "phase": item.phase, "text": item.text, "state": self.coverage.state[item.id]}
                for item in self.plan.roadmap.requirements
            ],
        }


def load_status(root: Path) -> Status:
    files = DiskFiles(root)
    snapshot = _load_snapshot(files) if (root / ".git").exists() else None
    if snapshot:
        from kelix_action.loop.budget import why_stopped

        plan, stopped = snapshot.live, why_stopped(snapshot, on_github=False)
    else:
        plan, stopped = load_plan(files), "" if files.size(paths.STOP) is None else paths.STOP_REASON
    require_readable(plan)
    return Status(
        plan, compute_state(plan), coverage(plan), waves(plan.tasks), snapshot, stopped, Features(files)
    )


def _load_snapshot(files: DiskFiles) -> Snapshot | None:
    from kelix_action.system.git import Git

    git = Git(files.root)
    prefix = load_config(files).settings.git.branch_prefix
    records = [
        f"refs/{place}/{prefix}{name}" for place in ("heads", "remotes/origin") for name in ("ledger", "work")
    ]
    if not any(map(git.resolve, [*records, f"HEAD:{paths.LEDGER_COPY}"])):
        return None
    from kelix_action.loop.store import Store

    return Store(git).load()
