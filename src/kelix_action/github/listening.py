"""Reading steering from issues' labels and states.

Our block in an issue's body records the status that we wrote, in the same request as its labels and state.
Whatever differs from that was done by someone else, even if they share our login, and only then are the
issue's events read, to learn who.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from kelix_action.github import limits, markers, signals
from kelix_action.github.client import Client, GitHubError
from kelix_action.github.model import BLOCKED_LABEL, CLOSED, READY_LABEL, Issue, Json, controls_for, login_of
from kelix_action.github.people import People
from kelix_action.github.signals import Signal
from kelix_action.github.survey import Survey
from kelix_action.plan.model import DROPPED

EVENT_LAG_SECONDS = 2

# By switch, and whether it was turned on.
VERBS = {
    (READY_LABEL, True): signals.PROMOTE,
    (READY_LABEL, False): signals.DEMOTE,
    (BLOCKED_LABEL, True): signals.BLOCK,
    (CLOSED, True): signals.COMPLETE,
    (CLOSED, False): signals.REOPEN,
}
_LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } } }"""


def events_of(client: Client, number: int) -> list[Json]:
    """Oldest first; none for an issue that has just been deleted or moved."""
    try:
        return sorted(client.pages(f"issues/{number}/events"), key=lambda event: event["id"])
    except GitHubError as error:
        if error.status not in (404, 410):
            raise
        return []


def switch_of(event: Json) -> tuple[str, bool]:
    if event["event"] in ("labeled", "unlabeled"):
        return (event.get("label") or {}).get("name", "").lower(), event["event"] == "labeled"
    return CLOSED if event["event"] in ("closed", "reopened") else "", event["event"] == "closed"


class Listener:
    def __init__(self, client: Client, people: People) -> None:
        self.client, self.people = client, people
        self._has_waited = False

    def hear(self, survey: Survey, statuses: Mapping[str, str]) -> Iterator[Signal]:
        """A bulk edit may cost more than the quota. The next sync then goes on from what was heard."""
        for task, issue in survey.issues.items():
            yield from (
                found := self._changes(survey, task, issue, controls_for(statuses.get(task, DROPPED)))
            )
            if found and self.client.limits.low:
                survey.is_cut_short = True
                return
        for issue in survey.ordinary():
            if issue.has(READY_LABEL):
                for signal in self._signals(issue, "", {READY_LABEL}):
                    yield self.offering(replace(signal, verb=signals.ADOPT), issue)

    def offering(self, signal: Signal, issue: Issue, again: str = f"add `{READY_LABEL}`") -> Signal:
        """`signal` with the issue to adopt, provided that its text is still what the person saw."""
        if signal.allowed and self._changed_since(issue, signal):
            cause = "this issue changed after that was asked for"
            return replace(signal, source=issue, objection=f"{cause}; read it again, then {again}")
        return replace(signal, source=issue)

    def signal_for(self, event: Json, issue: Issue, task: str) -> Signal:
        verb, by = VERBS[switch_of(event)], login_of(event.get("actor"))
        if verb == signals.COMPLETE and issue.reason in ("not_planned", "duplicate"):
            verb = signals.DROP
        allowed = self.people.may_write(by)
        key, at = f"event:{event['id']}", event["created_at"]
        return Signal(
            key, verb, by, at, issue.number, allowed, task, event=event["id"], controls=issue.controls
        )

    def _changes(self, survey: Survey, task: str, issue: Issue, planned: frozenset[str]) -> list[Signal]:
        memory = survey.memory
        # The author of an adopted issue can edit our block.
        block = None if task in survey.adopted else markers.find(issue.body, markers.TASK, task)
        is_adopted = task in survey.adopted and issue.number in memory.controls
        if is_adopted or (block and memory.heard.get(issue.number, 0) > block.heard):
            before = memory.controls[issue.number]
        elif block:
            before = controls_for(block.status)
        else:
            # Someone deleted our block, or an `issue:` note is new and the issue's past is no steering.
            known = memory.numbers.get(task) == issue.number
            found = self._signals(issue, task, set(issue.controls ^ planned)) if known else []
            return [signal for signal in found if signal.at and not self.people.is_us(signal.by)]
        changed = issue.controls ^ before
        # What only agrees with the plan asks for nothing, unless another change would overrule it.
        return self._signals(issue, task, set(changed)) if changed & (issue.controls ^ planned) else []

    def _signals(self, issue: Issue, task: str, switches: set[str]) -> list[Signal]:
        moves = {(switch, switch in issue.controls) for switch in switches} & VERBS.keys()
        if not moves:
            return []
        events = events_of(self.client, issue.number)
        last = {switch_of(event)[0]: event for event in events}
        unexplained = {move for move in moves if move[0] not in last or switch_of(last[move[0]]) != move}
        if unexplained and not self._has_waited:
            self._has_waited = True
            limits.clock.sleep(EVENT_LAG_SECONDS)
            return self._signals(issue, task, switches)
        found = [self.signal_for(last[switch], issue, task) for switch, _ in moves - unexplained]
        for move in sorted(unexplained):
            key = f"unexplained:{issue.number}:{VERBS[move]}:{events[-1]['id'] if events else 0}"
            objection = "GitHub does not say who did that; if you have write permission, do it again"
            found.append(
                Signal(key, VERBS[move], "ghost", "", issue.number, False, task, objection=objection)
            )
        return found

    def _changed_since(self, issue: Issue, signal: Signal) -> bool:
        """Only GraphQL says when a body was edited. Without it, any later activity counts as an edit."""
        owner, name = self.client.repository.split("/")
        found = self.client.query(_LAST_EDIT, owner=owner, name=name, number=issue.number)
        if found is None:
            return issue.updated_at > signal.at
        renamed = (
            item["created_at"] for item in events_of(self.client, issue.number) if item["event"] == "renamed"
        )
        return max([found["repository"]["issue"]["lastEditedAt"] or "", *renamed]) >= signal.at
