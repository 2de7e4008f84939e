"""What the ledger remembers about one repository on GitHub. A list may be stale; this is not."""

from __future__ import annotations

from collections.abc import Sequence

from kelix_action.plan.ledger import Entry

MIRROR, STEERING = "mirror", "steering"


class Memory:
    """A fork has a copy of the ledger and none of the issues, so entries name their repository by its id.

    Without `repository`, it is the one that was mirrored last.
    """

    def __init__(self, entries: Sequence[Entry], repository: int | None = None) -> None:
        ours = [item for item in entries if item["type"] in (MIRROR, STEERING)]
        self.repository = ours[-1].get("repository") if ours and repository is None else repository
        self.synced_at = ""
        self.numbers: dict[str, int] = {}  # each task's issue
        self.dashboard: int | None = None
        self.closed: set[int] = set()  # issues that need no further look
        self.gone: set[int] = set()  # deleted, transferred, or named by a note before they existed
        self.elsewhere: set[tuple[str, int]] = set()  # tasks and their issues in other repositories
        self.authors: set[str] = set()  # the logins that we have written as
        self.comments_read = ""  # the time of the newest comment that was read
        self.posted: set[str] = set()  # keys of comments
        self.steering: list[Entry] = []
        self.heard: dict[int, int] = {}  # by issue: its last event that was taken as steering
        # By issue: its switches at that time, or at a later sync.
        self.controls: dict[int, frozenset[str]] = {}
        for item in ours:
            if item.get("repository") == self.repository:
                (self._mirror if item["type"] == MIRROR else self._steering)(item)
            elif item["type"] == MIRROR:
                self.elsewhere.update(item.get("issues", {}).items())

    def _mirror(self, item: Entry) -> None:
        self.synced_at = item["at"]
        if gone := set(item.get("gone", ())):
            self.gone |= gone
            self.numbers = {task: number for task, number in self.numbers.items() if number not in gone}
        self.numbers |= item.get("issues", {})
        self.dashboard = item.get("dashboard", self.dashboard)
        self.closed.difference_update(item.get("issues", {}).values())
        self.closed.update(item.get("closed", ()))
        self.authors.update(item.get("authors", ()))
        self.comments_read = max(self.comments_read, item.get("comments", ""))
        self.posted.update(item.get("posted", ()))
        self.controls |= {int(number): frozenset(on) for number, on in item.get("adopted", {}).items()}

    def _steering(self, item: Entry) -> None:
        self.steering.append(item)
        # A refused adoption says nothing about the task that the issue may become later.
        if "controls" in item and ("task" in item or "refused" not in item):
            self.heard[item["issue"]] = item["event"]
            self.controls[item["issue"]] = frozenset(item["controls"])
