"""Agent calls that are not for a task, such as planning. They are recorded and budgeted all the same."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from kelix_action.errors import KelixError, WorkFailed
from kelix_action.loop import budget, receipts
from kelix_action.loop.handoff import Attempt
from kelix_action.loop.pick import QUEUE_SECONDS, require_known_cost
from kelix_action.loop.snapshot import Snapshot
from kelix_action.loop.store import Store
from kelix_action.plan import ledger
from kelix_action.plan.ledger import Entry, entry, timestamp
from kelix_action.system.agents import Agent, AgentResult
from kelix_action.system.session import Session


def call_number(snapshot: Snapshot, claim: Entry) -> int:
    """How many agent calls the ledger holds before this one."""
    calls = [name for name, start in snapshot.history.starts.items() if "kept" not in start]
    return calls.index(claim["id"])


def attempt_of(claim: Entry, result: AgentResult) -> Attempt:
    """Without a patch. The agent's last words are kept if it did not finish."""
    return Attempt(
        claim["id"],
        result.outcome,
        result.reason,
        output="" if result.outcome == "finished" else result.text[-receipts.OUTPUT_CHARS :],
        input_tokens=result.input_tokens,
        output_tokens=result.output_tokens,
        cost=result.cost or 0.0,
        seconds=round(result.seconds, 3),
    )


def start_entry(snapshot: Snapshot, role: str, run: str, *, on_github: bool, **facts: Any) -> Entry:
    """Raises WorkFailed if the day's budget is spent."""
    require_known_cost(snapshot)
    if reason := budget.why_overspent(snapshot, on_github):
        raise WorkFailed(reason)
    expires = timestamp(snapshot.owner.settings.agent.timeout_seconds + QUEUE_SECONDS)
    return entry("start", role=role, run=run, expires=expires, owner=snapshot.owner_commit, **facts)


def closing_entry(claim: Entry, outcome: str, reason: str = "", **facts: Any) -> Entry:
    """`outcome` is the agent's. Such a failure says nothing about the loop, so the breaker ignores it."""
    recorded = {"finished": ledger.FINISHED, "failed": ledger.FAILED}.get(outcome, ledger.ABORTED)
    return receipts.receipt(claim, recorded, reason, excused=recorded == ledger.FAILED, **facts)


def call_agent(
    store: Store, session: Session, role: str, prompt: str, workdir: Path, output: Path | None = None
) -> AgentResult:
    """One recorded call. Raises KelixError if the agent cannot start, sign in or get quota."""
    snapshot = store.load()
    agent = Agent(snapshot.owner.settings, snapshot.files, store.git.root)
    agent.check()
    on_github = store.owner_branch is not None
    claims: list[Entry] = []

    def begin(now: Snapshot) -> list[Entry]:
        claims[:] = [start_entry(now, role, session.id, on_github=on_github)]
        return claims[:]

    snapshot, claim = store.update(begin, snapshot), claims[0]
    closing = closing_entry(claim, "cancelled", "interrupted")
    try:
        result = agent.run(
            prompt,
            workdir=workdir,
            role=role,
            task="",
            log=session.transcript(claim),
            call_number=call_number(snapshot, claim),
            output=output,
        )
        spent = budget.spending(snapshot, claim, attempt_of(claim, result))
        closing = closing_entry(claim, result.outcome, result.reason, **spent)
    finally:
        store.update(lambda _: [closing])
    if result.outcome == "unavailable":
        raise KelixError(result.reason)
    return result
