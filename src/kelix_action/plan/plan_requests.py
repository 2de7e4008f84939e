"""Planning that was asked for on GitHub. Each request is a run of ledger entries that update its fields."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from kelix_action.plan.ledger import Entry, entry

PLANNING = "planning"  # the entries' type
# A request waits for an agent, for answers, for its pull request to be merged, or for nothing.
QUEUED, ASKED, DRAFTED, ENDED = "queued", "asked", "drafted", "ended"


@dataclass(frozen=True, slots=True)
class PlanRequest:
    request: str  # the key of the steering entry that made it
    issue: int = 0  # or the pull request, where it is answered
    by: str = ""
    state: str = QUEUED
    text: str = ""  # the goal, or the changes to the feature
    feature: str | None = None  # its folder
    questions: str | None = None  # as QUESTIONS.md; None until the interview
    draft: str = ""  # a commit that holds the agent's last result
    findings: list[str] = field(default_factory=list)  # what the next call must mend
    repairs: int = 0
    since: int = 0  # how many of its agent calls were made before people last had their say
    planned: int = 0  # how often the feature had been planned again when this was drafted
    delivered: str = ""  # the draft that the pull request shows
    branch: str = ""
    pull: int = 0

    def update(self, **changed: Any) -> Entry:
        return entry(PLANNING, request=self.request, **changed)


def plan_requests(entries: Iterable[Entry]) -> list[PlanRequest]:
    """Oldest first."""
    found: dict[str, PlanRequest] = {}
    for item in entries:
        if item["type"] == PLANNING:
            known = {part.name: item[part.name] for part in fields(PlanRequest) if part.name in item}
            found[item["request"]] = replace(found.get(item["request"], PlanRequest("")), **known)
    return list(found.values())


def features_in_review(entries: Iterable[Entry]) -> set[str]:
    """The folders of the features whose new plan has been asked for, and is neither merged nor refused."""
    return {
        item.feature for item in plan_requests(entries) if item.feature is not None and item.state != ENDED
    }
