"""Tuning proposals as the ledger has them, and grading those that were merged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import comb

from kelix_action.plan import ledger
from kelix_action.plan.history import FAILURES, History
from kelix_action.plan.ledger import Entry, entry
from kelix_action.system import objects
from kelix_action.system.git import Git

PROPOSED, OPENED, MERGED, CLOSED, GRADED = (
    f"tuning{end}" for end in ("", "-pull", "-merge", "-close", "-grade")
)
IMPROVED, REGRESSED, INCONCLUSIVE = "improved", "regressed", "inconclusive"

WINDOW = 20  # attempts on each side of the merge
# A difference that chance would give more often than this is no difference.
CHANCE = 0.1


@dataclass(slots=True)
class Tuning:
    """`since` is how many attempts had been made when it was proposed."""

    made: Entry
    since: int
    pull: Entry | None = None
    ending: Entry | None = None
    grade: Entry | None = None

    @property
    def name(self) -> str:
        return str(self.made["id"][:8])

    @property
    def is_merged(self) -> bool:
        return self.ending is not None and self.ending["type"] == MERGED

    @property
    def state(self) -> str:
        if self.is_merged:
            return f"merged, {self.grade['grade'] if self.grade else 'not graded yet'}"
        return "closed" if self.ending else "open"

    def event(self, kind: str, **facts: object) -> Entry:
        return entry(kind, proposal=self.made["id"], **facts)


@dataclass(frozen=True, slots=True)
class Figures:
    attempts: int
    verified: int
    cost: float

    @classmethod
    def of(cls, receipts: Sequence[Entry]) -> Figures:
        verified = sum(item["outcome"] == ledger.VERIFIED for item in receipts)
        return cls(len(receipts), verified, sum(item.get("cost", 0) for item in receipts))

    def __str__(self) -> str:
        price = f" (${self.cost / self.verified:.2f} for each)" if self.cost and self.verified else ""
        return f"{self.verified} of {self.attempts} verified{price}"


def _is_attempt(item: Entry) -> bool:
    """One that says something about the agent's work."""
    is_judged = item.get("outcome") in (ledger.VERIFIED, *FAILURES) and "task" in item
    return is_judged and "excused" not in item and "approved" not in item


def attempts_in(history: History) -> list[Entry]:
    return [item for item in history.outcomes if _is_attempt(item)]


def tunings_in(history: History) -> list[Tuning]:
    if PROPOSED not in history.kinds:
        return []
    found: dict[str, Tuning] = {}
    attempts = 0
    for item in history.entries:
        kind = item["type"]
        attempts += kind == "receipt" and _is_attempt(item)
        if kind == PROPOSED:
            found[item["id"]] = Tuning(item, attempts)
        elif tuning := found.get(item.get("proposal", "")):
            tuning.pull = item if kind == OPENED else tuning.pull
            tuning.ending = item if kind in (MERGED, CLOSED) else tuning.ending
            tuning.grade = item if kind == GRADED else tuning.grade
    return list(found.values())


def holds(git: Git, commit: str, tuning: Tuning) -> bool:
    """Whether `commit` has the proposal in it: merged, squashed or rebased."""
    proposal = tuning.made["commit"]
    if not (git.resolve(proposal) and git.resolve(commit)):
        return False
    try:
        return git.is_ancestor(proposal, commit) or objects.pick_tree(git, proposal, commit) == git.tree(
            commit
        )
    except objects.Conflict:
        return False


def new_grades(git: Git, history: History) -> list[Entry]:
    """A grade follows the attempts until its window is full, and is final then."""
    open_to_grading = [
        tuning
        for tuning in tunings_in(history)
        if tuning.is_merged and not (tuning.grade and tuning.grade["final"])
    ]
    grades = ((tuning, _grade(git, history, tuning)) for tuning in open_to_grading)
    return [
        grade for tuning, grade in grades if grade and grade["after"] != (tuning.grade or {}).get("after")
    ]


def _grade(git: Git, history: History, tuning: Tuning) -> Entry | None:
    """An attempt is on the side of the commit that it ran on, whenever the merge was recorded."""
    merge = (tuning.ending or {})["commit"]

    @cache
    def was_tuned(owner: str) -> bool:
        return git.is_ancestor(merge, owner) or holds(git, owner, tuning)

    attempts = attempts_in(history)
    untuned = attempts[: tuning.since]
    tuned: list[Entry] = []
    for item in attempts[tuning.since :]:
        (tuned if was_tuned(history.starts[item["start"]]["owner"]) else untuned).append(item)
        if len(tuned) == WINDOW:
            break
    if not tuned:
        return None
    before, after = Figures.of(untuned[-WINDOW:]), Figures.of(tuned)
    grade = verdict(before, after)
    return tuning.event(GRADED, grade=grade, before=str(before), after=str(after), final=len(tuned) == WINDOW)


def verdict(before: Figures, after: Figures) -> str:
    if _chance_of_lead(after, before) <= CHANCE:
        return IMPROVED
    return REGRESSED if _chance_of_lead(before, after) <= CHANCE else INCONCLUSIVE


def _chance_of_lead(leader: Figures, other: Figures) -> float:
    """Fisher's exact test, one-sided."""
    total, verified = leader.attempts + other.attempts, leader.verified + other.verified
    shares = range(leader.verified, min(verified, leader.attempts) + 1)
    return sum(comb(leader.attempts, n) * comb(other.attempts, verified - n) for n in shares) / comb(
        total, verified
    )
