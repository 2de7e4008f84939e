"""Whether the old tests that a patch rewrites are ones that its task speaks of."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches

from kelix_action.loop.cases import WHOLE_FILE, Case, Cases, subject_of
from kelix_action.plan.acceptance import named_files
from kelix_action.plan.model import Task

MAX_COMPARED = 50
# "Add subtraction" says nothing about `add`, unlike "add returns a string".
_IMPERATIVE = re.compile(
    r"(?:^|[.;:,]|\band\b|\bthen\b)\s*(?:add|create|write|make|update|remove|delete|fix|set|use)\s+"
    r"(?!(?!tests)\w+s\b|(?:should|must|now|in|to|so|function|method)\b)",
    re.IGNORECASE | re.MULTILINE,
)


class Rewrites:
    def __init__(self, before: Cases, after: Cases, task: Task) -> None:
        self._before, self._after = before, after
        text = f"{task.title}\n{task.details}\n{task.verify}"
        self._spoken = _words(_IMPERATIVE.sub(" ", text)) - {"test", "tests", "asser"}
        self._file_names = _words(" ".join(named_files(text)))

    def on_topic(self) -> list[bool]:
        """For each old test that changed, whether it has a word in common with the task."""
        found = []
        for name, old, new in self._changed():
            was, now = _words(old.text), _words(new.text)
            # A script's bare assertion has no name, so its own words stand for one.
            label = _words(" ".join([re.sub(r"^(\w+\.)+", "", name), *old.calls]))
            lost = (was - now if name else was) - self._file_names
            found.append(bool(self._spoken & (label | (now - was) | {w for w in lost if not w.isdigit()})))
        return found

    def abandoned(self) -> str:
        """A function that an old test was turned away from, though the task does not speak of it."""
        still = subject_of("\n".join(case.text for cases in self._after.values() for case in cases.values()))
        for _, old, _ in self._changed():
            subject = subject_of(old.text)
            if subject and not subject & still and not self._spoken & _words(" ".join(subject)):
                return min(subject)
        return ""

    def _changed(self) -> Iterator[tuple[str, Case, Case]]:
        for path, cases in self._before.items():
            after = self._after.get(path, {})
            standing = {case.text for case in after.values()}
            for name, case in cases.items():
                if name != WHOLE_FILE and case.text not in standing:
                    yield name, case, after.get(name, case)
            yield from _changed_assertions(cases.get(WHOLE_FILE, Case()), after.get(WHOLE_FILE, Case()))


def _changed_assertions(old: Case, new: Case) -> Iterator[tuple[str, Case, Case]]:
    """Each that is gone, with the one that now expects something else of the same thing."""
    successors = {_examined(text): text for text in new.assertions}
    standing = set(new.assertions)
    fresh = sorted(standing - set(old.assertions))[:MAX_COMPARED]
    for text in old.assertions:
        if text not in standing:
            now = successors.get(_examined(text)) or (get_close_matches(text, fresh, 1, 0.9) or [text])[0]
            yield WHOLE_FILE, Case(calls=subject_of(text), text=text), Case(text=now)


def _examined(assertion: str) -> str:
    """The assertion without the value that it expects."""
    return next((assertion.rpartition(mark)[0] for mark in "=|," if mark in assertion), assertion)


def _words(text: str) -> set[str]:
    """Cut to five letters, so that `greeting` meets `greet`."""
    return {word.lower()[:5] for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\d_a-zA-Z]+", text)}
