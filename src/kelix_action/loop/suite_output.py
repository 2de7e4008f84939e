"""What the end of a check's output says about the tests that it ran."""

from __future__ import annotations

import re

from kelix_action.system.terminal import without_colours
from kelix_action.system.transcript import TAIL_BYTES

_LAST_WORDS = 600  # characters
_NO_TESTS = re.compile(
    r"no tests ran|file or directory not found|No tests? (files )?found|Could not find '|"
    r"Start directory is not importable|no test specified|^[= ]*\d+ deselected in|has no attribute 'test\w+'",
    re.IGNORECASE | re.MULTILINE,
)
# Code under test shares these runners' process, and so can end them with exit code 0.
_ENDS_IN_A_RUNNER = re.compile(r"\b(pytest|unittest)\b[^|>;&]*$")
_TEST_REPORT = re.compile(r"^(Ran )?[= ]*\d+ \w+.* in \d+\.\d+s", re.MULTILINE)
_NO_TARGET = re.compile(r"No rule to make target '[^']*'\. +Stop|does not contain recipe")
_NO_PROGRAM = re.compile(
    r"^\S*sh: (\d+: |line \d+: )?[\w.-]+: (command )?not found|^\S+: No module named \w+$", re.M
)
_NOT_LOADED = re.compile(
    r"errors? during collection|Failed to import test module|Test suite failed to run|Failed Suites|"
    r"could not compile|COMPILATION ERROR"
)
_PASSED = re.compile(
    r"""(?: ^[=\ ]*(?=.*\ in\ \d[\d.]*s)(?:\d+\ \w+,\ )*  # pytest
          | ^\ *Tests:?\ +(?:\d+\ \w+[,\ |]+)*?           # jest, vitest
          | ^test\ result:\ ok\.\                         # cargo
        )(\d{1,9})\ passed
      | ^(?:\#|ℹ)\ pass\ (\d{1,9})$                       # node
      | ^\ *(\d{1,9})\ (?:passing\b|examples?,)           # mocha, rspec
      | ^Ran\ (\d{1,9})\ tests?\                          # unittest
      | Tests\ run:\ (\d{1,9}),.*Skipped:\ \d+$           # maven's total
    """,
    re.MULTILINE | re.VERBOSE,
)


def found_no_tests(output: str) -> bool:
    return bool(_NO_TESTS.search(output[-_LAST_WORDS:]))


def found_no_target(output: str) -> bool:
    return bool(_NO_TARGET.search(output[-_LAST_WORDS:]))


def found_no_program(output: str) -> bool:
    return bool(_NO_PROGRAM.search(output[-_LAST_WORDS:]))


def has_quit(command: str, failing: str, passing: str) -> bool:
    """Whether a runner that gave a report when it failed gave none when it passed."""
    reports = _ENDS_IN_A_RUNNER.search(command) and _TEST_REPORT.search(failing)
    return bool(reports) and not _TEST_REPORT.search(passing)


def could_not_load(output: str) -> bool:
    """As when a test file imports a name that does not exist yet, which says nothing about its tests."""
    return bool(_NOT_LOADED.search(output))


def gain(old: str, new: str) -> int | None:
    """How many more tests passed, if both outputs report on the same suites."""
    before, after = _passed(old), _passed(new)
    # Where the start is cut off, a new suite's report can push an old one's out.
    is_whole = all(len(output.encode()) < TAIL_BYTES for output in (old, new))
    is_comparable = len(before) == len(after) and (len(before) == 1 or is_whole)
    return sum(after) - sum(before) if before and is_comparable else None


def _passed(output: str) -> list[int]:
    return [int("".join(found)) for found in _PASSED.findall(without_colours(output))]
