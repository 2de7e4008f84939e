"""The verify stage: stack the patches on the work branch's tip, and check each in a clean checkout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kelix_action.errors import WorkFailed
from kelix_action.loop import guards
from kelix_action.loop.candidate import candidate_of
from kelix_action.loop.checkout import Checkout, Run
from kelix_action.loop.evidence import Trial, checks_of
from kelix_action.loop.file_kinds import is_test, same_file
from kelix_action.loop.handoff import Attempt, Verdict
from kelix_action.loop.receipts import claimed_task
from kelix_action.loop.snapshot import Snapshot
from kelix_action.plan import ledger
from kelix_action.plan.acceptance import named_files
from kelix_action.plan.ledger import Entry
from kelix_action.plan.model import Task
from kelix_action.system import objects


def verify(
    snapshot: Snapshot, attempts: Sequence[Attempt], checkout: Checkout, log_for: Callable[[Entry], Path]
) -> list[Verdict]:
    """One verdict for each attempt that has a patch worth checking. Nothing is recorded."""
    verdicts = []
    tip = snapshot.layouts[0].code if snapshot.layouts else ""
    for attempt in attempts:
        claim = snapshot.history.claims.get(attempt.claim)
        if claim is None or attempt.outcome != "finished":
            continue
        task = claimed_task(snapshot, claim)
        if task is None:
            verdicts.append(Verdict(attempt.claim, ledger.DEFERRED, "the task changed"))
            continue
        try:
            commit = _stack(snapshot, claim, task, attempt, tip)
        except WorkFailed as error:
            verdicts.append(Verdict(attempt.claim, ledger.FAILED, str(error)))
        except objects.Conflict as conflict:
            verdicts.append(Verdict(attempt.claim, ledger.CONFLICT, f"newer work also changes {conflict}"))
        else:
            verdict = _check(snapshot, claim, task, checkout, tip, commit, log_for(claim))
            verdicts.append(
                replace(verdict, base_tree=snapshot.git.tree(tip), tree=snapshot.git.tree(commit))
            )
            tip = commit if verdict.outcome == ledger.VERIFIED else tip
    return verdicts


def _stack(snapshot: Snapshot, claim: Entry, task: Task, attempt: Attempt, tip: str) -> str:
    git, candidate = snapshot.git, candidate_of(snapshot, claim, attempt)
    if reason := guards.violation(snapshot, task, candidate.changes):
        raise WorkFailed(reason)
    if objects.header(git, candidate.commit, "parent") == tip:
        return candidate.commit
    tree = objects.pick_tree(git, candidate.commit, tip)
    if tree == git.tree(tip):
        raise WorkFailed("newer work already makes the same change")
    return objects.write_commit(git, [tip], f"Attempt {claim['id']}", tree=tree)


def _check(
    snapshot: Snapshot, claim: Entry, task: Task, checkout: Checkout, base: str, commit: str, log: Path
) -> Verdict:
    settings = snapshot.live.settings
    run = checkout.run(commit, checks_of(task, settings), settings, log)
    verdict = Verdict(
        claim["id"], ledger.VERIFIED, passed=run.passed, failed=run.failed, exit_code=run.exit_code
    )
    if not run.is_green:
        if red := _red_without_patch(snapshot, task, checkout, base, run, log):
            reason = (
                f"the checks fail without the patch too ({red.describe()}); fix your branch or `[verify]`"
            )
            return replace(verdict, outcome=ledger.ABORTED, reason=reason, output=red.output)
        return replace(verdict, outcome=ledger.FAILED, reason=run.describe(), output=run.output)
    if "approved" in claim:
        return replace(verdict, evidence=ledger.BY_OWNER)
    judgement = Trial(snapshot.git, checkout, settings, task, base, commit, log).judge()
    return replace(
        verdict,
        outcome=ledger.VERIFIED if judgement.evidence else ledger.UNPROVEN,
        reason=judgement.reason,
        output=judgement.output,
        evidence=judgement.evidence,
        rewritten_tests=judgement.rewritten_tests,
    )


def _red_without_patch(
    snapshot: Snapshot, task: Task, checkout: Checkout, base: str, run: Run, log: Path
) -> Run | None:
    settings = snapshot.live.settings
    commands = settings.verify.commands
    if not run.in_setup and len(run.passed) >= len(commands):
        return None
    may_start_red = bool(task.verify) or _names_existing_test(snapshot, task, base)
    if (may_start_red and not run.could_not_start) or (commands and checkout.has_passed(base, commands)):
        return None
    before = checkout.run(base, commands, settings, log)
    if before.could_not_start:
        return before
    return None if before.is_green or before.found_no_tests or may_start_red else before


def _names_existing_test(snapshot: Snapshot, task: Task, base: str) -> bool:
    settings = snapshot.live.settings.verify
    names = [*named_files(f"{task.title}\n{task.details}"), *task.files]
    files = snapshot.git.names("ls-tree", "-r", "-z", "--name-only", base) if names else []
    return any(same_file(path, name) and is_test(path, settings) for name in names for path in files)
