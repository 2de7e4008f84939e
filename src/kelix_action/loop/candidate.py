"""An attempt's patch as a commit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from kelix_action.errors import WorkFailed
from kelix_action.loop import guards
from kelix_action.loop.handoff import MAX_PATCH_BYTES, Attempt
from kelix_action.loop.snapshot import Snapshot
from kelix_action.plan.ledger import Entry
from kelix_action.system import objects
from kelix_action.system.git import Git, GitError
from kelix_action.system.secrets import scrubber_for


@dataclass(frozen=True, slots=True)
class Candidate:
    commit: str
    changes: list[objects.Change]


def candidate_of(snapshot: Snapshot, claim: Entry, attempt: Attempt) -> Candidate:
    """Raises WorkFailed if the patch is broken, or must not be kept."""
    git = snapshot.git
    if len(attempt.patch) > MAX_PATCH_BYTES:
        raise WorkFailed(guards.TOO_LARGE)
    if "kept" in claim:
        kept = claim["kept"]
        return Candidate(kept, objects.changes(git, objects.header(git, kept, "parent"), kept))
    candidate = _apply(git, claim["base"], attempt.patch, claim["id"])
    if reason := guards.unsafe_to_keep(git, candidate.changes, scrubber_for(snapshot.live.settings)):
        raise WorkFailed(reason)
    return candidate


# A local run verifies and lands in one process, and applying is the slow part in a large repository.
@lru_cache(maxsize=8)
def _apply(git: Git, base: str, patch: bytes, claim: str) -> Candidate:
    base_tree = git.tree(base)
    try:
        tree = objects.apply_patch(git, base, patch) if patch else base_tree
    except GitError as error:
        raise WorkFailed(f"the patch does not apply: {error}") from None
    commit = objects.write_commit(git, [base], f"Attempt {claim}", tree=tree)
    return Candidate(commit, objects.changes(git, base, tree))
