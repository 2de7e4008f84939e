"""What happened outside the runner since it last wrote: merges, reverts, people's commits, dead jobs."""

from __future__ import annotations

from dataclasses import replace

from kelix_action.loop import receipts
from kelix_action.loop.snapshot import Snapshot
from kelix_action.plan import ledger, paths
from kelix_action.plan.backlog import read_backlog
from kelix_action.plan.ledger import Entry, entry, entry_ids
from kelix_action.plan.model import BLOCKED, KELIX
from kelix_action.plan.replay import added_task, addition, change, edits_between
from kelix_action.system.files import CommitFiles, read_text
from kelix_action.system.git import Git
from kelix_action.system.session import has_died

REVERTED = "reverted: its merge was undone; promote it to have it done again"


def withdrawn_ids(git: Git, owner_commit: str, entries: list[Entry]) -> set[str]:
    """The ids in every version of the owner's copy of the ledger that was later cut short."""
    since = next(([f"^{item['owner']}"] for item in entries if "owner" in item), [])
    options = ("--first-parent", "--diff-merges=first-parent", "--format=", "--raw", "--no-abbrev")
    quiet = ("--no-renames", "--no-follow", "--no-show-signature", "--no-color", "--ignore-missing")
    found: set[str] = set()
    for line in git.run("log", *options, *quiet, owner_commit, *since, "--", paths.LEDGER_COPY).splitlines():
        old, new = line.split()[2:4] if line else ("", "")
        if line and (git.size(new) or 0) < (git.size(old) or 0):
            found |= entry_ids(git.read(old) or b"")
    return found


def with_outside_events(snapshot: Snapshot) -> Snapshot:
    for notice in (_peoples_commits, _reverts, _dead_claims):
        snapshot = snapshot.extended(notice(snapshot))
    return snapshot


def _peoples_commits(snapshot: Snapshot) -> list[Entry]:
    """Their edits to the backlog become entries, because the state commit is written anew each time."""
    if not snapshot.pushed:
        return []
    git, path = snapshot.git, snapshot.owner.backlog.path
    commits = snapshot.log(snapshot.pushed, [*snapshot.heads, snapshot.owner_commit])
    entries = [entry("intake", commits=[commit for commit, _, _ in commits])]
    for commit, parents, _ in commits:
        if len(parents) == 1 and git.resolve(f"{commit}:{path}") != git.resolve(f"{parents[0]}:{path}"):
            before, after = (read_text(CommitFiles(git, side), path) for side in (parents[0], commit))
            if before is not None and after is not None:
                entries += edits_between(read_backlog(before), read_backlog(after), by=commit)
    return entries


def _reverts(snapshot: Snapshot) -> list[Entry]:
    if not snapshot.reverted:
        return []
    history = snapshot.history
    handled = {item.get("reverts") for item in history.entries}
    added = {item["task"]: item for item in history.entries if item["type"] == "add"}
    entries = []
    for name, receipt in history.receipts.items():
        if receipt["id"] not in snapshot.reverted or receipt["id"] in handled:
            continue
        task = snapshot.live.backlog.by_id.get(name)
        if task and not task.finished:
            entries.append(
                change(task, KELIX, status=BLOCKED, diagnosis=REVERTED) | {"reverts": receipt["id"]}
            )
        elif not task and name in added and added[name]["id"] in snapshot.reverted:
            task = added_task(added[name])
            blocked = replace(task, status=BLOCKED, notes={**task.notes, "diagnosis": REVERTED})
            entries.append(addition(blocked, KELIX) | {"reverts": receipt["id"]})
    return entries


def _dead_claims(snapshot: Snapshot) -> list[Entry]:
    now = ledger.timestamp()
    entries = []
    for claim in snapshot.history.claims.values():
        if claim["expires"] < now or has_died(snapshot.git, claim["run"]):
            reason = "the job ended without a result"
            entries += receipts.failure(snapshot, claim, reason, excused="task" not in claim)
    return entries
