"""Comparing test cases before and after, to notice those that were removed, skipped or gutted."""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter

from kelix_action.loop.cases import BUILT_IN, CALL, Case, Cases
from kelix_action.loop.pattern_cases import pattern_cases
from kelix_action.loop.python_cases import python_cases

_HARNESS = re.compile(r"func|Run|Parallel|Sprintf|\w*Error\w*")  # what a Go table's loop calls besides


def cases_in(path: str, data: bytes) -> dict[str, Case]:
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return python_cases(path, ast.parse(data))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            # The project may use a newer Python than ours.
            pass
    return pattern_cases(path, data.decode(errors="replace"))


def weakening(old: Cases, new: Cases) -> str:
    """How the tests lost strength; "" if they did not. Moving, renaming, splitting and merging lose none."""
    arrivals = [
        (name, case)
        for path, cases in new.items()
        for name, case in cases.items()
        if name not in old.get(path, {})
    ]
    for path, cases in old.items():
        lost, calls = _lost_from(cases, new.get(path, {}))
        for name, before in cases.items():
            if name and before.assertions and lost.isdisjoint(before.assertions) and before.calls <= calls:
                continue
            after = new.get(path, {}).get(name) or _successor(name, before, arrivals)
            label = f"{name} in {path}" if name else path
            if after is None and (name or before.assertions):
                return f"removes {label}"
            if after and (after.skipped > before.skipped or after.collected < before.collected):
                return f"skips {label}"
            if after and after.is_weaker_than(before, _rows_moved_out(before, after, arrivals)):
                return f"leaves {label} with fewer real assertions"
    return ""


def _rows_moved_out(before: Case, after: Case, arrivals: list[tuple[str, Case]]) -> int:
    """A table may be moved out to be shared, and a row may become a test of the same functions."""
    if not before.rows or after.rows is None:
        return before.rows or 0
    subject = {name for name in before.calls - BUILT_IN if not _HARNESS.fullmatch(name)}
    own_tests = sum(len(case.assertions) for name, case in arrivals if name and subject <= case.calls)
    return min(own_tests, max(before.rows - after.rows, 0))


def _lost_from(old: dict[str, Case], new: dict[str, Case]) -> tuple[set[str], set[str]]:
    """The assertions that a file's running tests no longer make, and what those tests call now."""
    running = [case for name, case in new.items() if name and case.collected and not case.skipped]
    lost = Counter(text for name, case in old.items() if name for text in case.assertions)
    lost -= Counter(text for case in running for text in case.assertions)
    return set(lost), {name for case in running for name in case.calls}


def _successor(name: str, before: Case, arrivals: list[tuple[str, Case]]) -> Case | None:
    same_name = [pair for pair in arrivals if pair[0] == name]
    others = [pair for pair in arrivals if pair[0] and name]
    subject = before.calls - BUILT_IN
    # When a function is renamed, so is its test, and all else in that test stays.
    found = (
        same_name
        or [pair for pair in others if subject <= pair[1].calls]
        or [pair for pair in others if CALL.sub("(", pair[1].text) == CALL.sub("(", before.text)]
    )
    if not found:
        return None
    best = max(found, key=lambda pair: (pair[1].assertions == before.assertions, len(pair[1].assertions)))
    arrivals.remove(best)
    return best[1]
