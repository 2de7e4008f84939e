"""A test case, as far as its text shows what it checks."""

from __future__ import annotations

import builtins
import re
from dataclasses import dataclass, field

WHOLE_FILE = ""  # the case that holds whatever stands outside any test

CALL = re.compile(r"\b([A-Za-z_]\w*)\(")
_FRAMEWORK = re.compile(
    r"assert\w*|expect|to[A-Z]\w*|\w*[eE]qual|raises|throws|approx|test\w*|it|ok|describe|function|if|"
    r"Test\w*|Errorf?|Fatalf?|parametrize",
)
BUILT_IN = frozenset(dir(builtins))
_LOOKS_AT_SOMETHING = re.compile(r"\b(?!self\.|assert\.|t\.|testing\.)[A-Za-z_]\w*\.\w|\bimport\b")
_ONLY_EXISTS = re.compile(
    r"toBeDefined\(|not\.toBe(Undefined|Null)\(|^(?!.* and ).*is not None$|Not(None|Null|Nil)\("
)
_IS_ABSENT = re.compile(r"(None|[Nn]ull|Nil|[Uu]ndefined)(\(|\)?$)")


@dataclass(slots=True)
class Case:
    assertions: list[str] = field(default_factory=list)
    skipped: bool = False
    calls: frozenset[str] = frozenset()
    text: str = ""  # its body
    collected: bool = True  # False in a file or class that a test runner would not pick up
    rows: int | None = None  # how many of the assertions are rows of a table, unless it stands elsewhere

    def is_weaker_than(self, old: Case, moved_out: int = 0) -> bool:
        """`moved_out` rows stand elsewhere now. To ask for any value only replaces asking for none."""
        gone = (text for text in old._exact if text not in self.assertions)
        exact = len(self._exact) + sum(bool(_IS_ABSENT.search(text)) for text in gone)
        return len(self.assertions) + moved_out < len(old.assertions) or exact + moved_out < len(old._exact)

    @property
    def _exact(self) -> list[str]:
        return [text for text in self.assertions if not _ONLY_EXISTS.search(text)]

    @property
    def is_hollow(self) -> bool:
        """It is always skipped, or it looks at nothing."""
        if self.skipped:
            return not re.search(r"if|unless|importorskip", self.text, re.IGNORECASE)
        return not (self.assertions or self.calls or _LOOKS_AT_SOMETHING.search(self.text))


Cases = dict[str, dict[str, Case]]  # by file and name


def subject_of(text: str) -> frozenset[str]:
    """The functions that a test calls, apart from its framework's and the language's."""
    return calls_in(text) - BUILT_IN


def calls_in(text: str) -> frozenset[str]:
    return frozenset(name for name in CALL.findall(text) if not _FRAMEWORK.fullmatch(name))
