"""What a patch does to the tests that were there, and what its new ones are worth."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from kelix_action.loop import census, file_kinds
from kelix_action.loop.cases import WHOLE_FILE, Case, Cases
from kelix_action.loop.check_scripts import deselects_more, reads_a_test_report, runs_fewer_tests
from kelix_action.loop.mixed_files import rust_parts
from kelix_action.loop.patch_parts import PatchParts
from kelix_action.loop.pattern_cases import silences_go_package
from kelix_action.plan.globs import matches
from kelix_action.system.objects import Blob, Change

# A new test file that does these things can change the result of the tests beside it.
_REACHES_OUT = re.compile(
    rb"sys\.modules|sys\.path|_exit\(|\b(sys|pytest|process|os)\.[eE]xit\(|\bTestMain\b|^func init\(|"
    rb"pytest_plugins|__dict__|\b(vars|globals|exec)\(|builtins|^[ \t]*exit\b|^def load_tests|SystemExit|"
    rb"^[ \t]*(?!self\.|cls\.)\w+(\.\w+)+ *= |(?<![\w.])setattr\(|\.start\(\)|\bwrite_text\(|\bwriteFile",
    re.MULTILINE,
)
_DEFINITION = re.compile(rb"^(?:def |function |(?=\w+ = ))(\w+)", re.MULTILINE)
_IMPORT = re.compile(rb"\s*(import|from|use)\s|.*\brequire\(")
_IMPORTED = re.compile(rb"^\s*(?:import|from|use)\s.*|.*\brequire\(.*|^\s*\w+,$", re.MULTILINE)
_MODULE = re.compile(rb"from \S+|[\"'].*?[\"']|\w+::")
_TABLE_ROW = re.compile(rb"\s*(?:[\w.]*[\[({].*[\])}],|\|.*\|)\s*$")


class PatchTests:
    def __init__(self, parts: PatchParts) -> None:
        self._parts = parts

    @cached_property
    def altered(self) -> list[str]:
        """The files that could make an old test pass that would otherwise fail. Rule 3 is about these."""
        whole = [item.path for item in self._parts.test_side if not self._only_adds_cases(item)]
        mixed = self._parts.old_parts.items()
        return sorted(whole + [path for path, old in mixed if not path.endswith(".rs") or rust_parts(old)[1]])

    @cached_property
    def rewritten(self) -> list[str]:
        """Those of them that do more than gain lines beside the old tests."""
        return self._reworked or self.altered

    @property
    def verify_has_old_tests(self) -> bool:
        """Whether it is fair to run that command on the old versions, as it may ask for the new ones."""
        verify = self._parts.task.verify
        return bool(
            verify and self._reworked and not (self._parts.verify_names_a_test or reads_a_test_report(verify))
        )

    @cached_property
    def tests_prove_nothing(self) -> bool:
        """They would fail on the old code only for a missing name or a missing comment."""
        added, after = self._added_cases, self.cases[1]
        if added and all(case.is_hollow for case in added) and not any(map(self.new_assertions, after)):
            return True
        return not any(map(self._parts.changes_code, self._parts.code_side))

    @property
    def adds_a_running_test(self) -> bool:
        return any(case.collected and not case.skipped for case in self._added_cases)

    @property
    def extends_old_tests(self) -> bool:
        """Whether it may check more without any more tests being counted."""
        before, after = self.cases
        for path, cases in after.items():
            old = {WHOLE_FILE: Case(), **before.get(path, {})}
            for name in cases.keys() & old.keys():
                if cases[name].assertions != old[name].assertions or cases[name].calls != old[name].calls:
                    return True
        return any(self.adds_a_row(item) or self._reaches_old_tests(item) for item in self._parts.test_side)

    def adds_a_row(self, change: Change) -> bool:
        """To a table of cases."""
        return bool(change.old) and any(map(_TABLE_ROW.match, self._parts.added_lines(change)))

    @cached_property
    def cases(self) -> tuple[Cases, Cases]:
        """The cases of the changed files, before and after."""
        holders = [
            item for item in self._parts.changes if item in self._parts.test_side or item.path.endswith(".rs")
        ]
        sources = [item for item in holders if not matches(item.path, file_kinds.DOCUMENTS)]
        before = {item.path: self._cases(item, item.old) for item in sources if item.old}
        return before, {item.path: self._cases(item, item.new) for item in sources if item.new}

    def new_assertions(self, path: str) -> list[str]:
        old, new = (self._assertions(side, path) for side in self.cases)
        return list(Counter(new) - Counter(old))

    def weakening(self) -> str:
        for change in self._parts.changes:
            if self._leaves_tests_out(change) and not self._parts.is_named_first(change.path):
                return f"makes {change.path} leave tests out"
            if change.path.endswith(".rs") and (module := self._unhooked_module(change)):
                return f"removes the test module {module} from {change.path}"
        return census.weakening(*self.cases)

    @property
    def may_run_fewer_tests(self) -> bool:
        """Tests may be merged, and a task may be about the very file that selects them."""
        before, after = self.cases
        has_merged = any(cases.keys() - after.get(path, {}).keys() for path, cases in before.items())
        selectors = (path for path in self.altered if not matches(path, file_kinds.TEST_CASES))
        return has_merged or any(map(self._parts.is_named_first, selectors))

    def tampers_with_old_tests(self) -> bool:
        """Whether an old test file gains a top-level statement that replaces what its tests use."""
        for change in (item for item in self._parts.test_side if item.old):
            old = self._parts.read(change.old)
            called = {
                name.encode() for case in self.cases[0].get(change.path, {}).values() for name in case.calls
            }
            foreign = called - set(_DEFINITION.findall(old))
            added = b"\n".join(line for line in self._parts.added_lines(change) if line[:1].strip())
            if _REACHES_OUT.search(added) or foreign.intersection(_DEFINITION.findall(added)):
                return True
        return False

    @cached_property
    def _added_cases(self) -> list[Case]:
        before, after = self.cases
        return [
            case
            for path, cases in after.items()
            for name, case in cases.items()
            if name and name not in before.get(path, {})
        ]

    @cached_property
    def _reworked(self) -> list[str]:
        by_path = {change.path: change for change in self._parts.changes}
        return [path for path in self.altered if not self._only_gains(by_path[path])]

    def _reaches_old_tests(self, change: Change) -> bool:
        """Whether an old file changes with no new test, and uses all that it newly imports or defines."""
        parts, path = self._parts, change.path
        if not (change.old and file_kinds.is_test(path, parts.settings) and parts.changes_code(change)):
            return False
        before, after = (side.get(path, {}) for side in self.cases)
        old, new = parts.read(change.old), parts.read(change.new)
        names = b" ".join(
            [*(_MODULE.sub(b" ", line) for line in _IMPORTED.findall(new)), *_DEFINITION.findall(new)]
        )
        fresh = _words(names).keys() - _words(old).keys()
        uses = _words(new)
        return after.keys() <= before.keys() and all(uses[name] > 1 for name in fresh)

    def _leaves_tests_out(self, change: Change) -> bool:
        parts, path = self._parts, change.path
        if path.endswith("_test.go"):
            return silences_go_package(parts.read(change.new)) > silences_go_package(parts.read(change.old))
        configures = file_kinds.is_test_config(path) or matches(path, file_kinds.MANIFESTS)
        if not (configures or parts.checks.holds(path)):
            return False
        old, new = parts.read(change.old), parts.read(change.new)
        scripts = [parts.checks.commands_in(path, side) for side in (old, new)]
        return ((configures or any(scripts)) and deselects_more(old, new)) or runs_fewer_tests(*scripts)

    def _unhooked_module(self, change: Change) -> str:
        """Without its `mod tests;`, a file of Rust tests stays as it was and never runs."""
        old, new = (
            rust_parts(self._parts.read(side))[1].decode(errors="replace")
            for side in (change.old, change.new)
        )
        lost = set(re.findall(r"\bmod (\w+);", old)) - set(re.findall(r"\bmod (\w+)", new))
        return min(lost, default="") if change.new else ""

    def _only_adds_cases(self, change: Change) -> bool:
        if change.old or file_kinds.is_test_config(change.path):
            return False
        is_inert = matches(change.path, file_kinds.TEST_CASES) or not re.search(
            r"\.(py|[cm]?[jt]s|rb|go|sh)$", change.path
        )
        return is_inert and not _REACHES_OUT.search(self._parts.read(change.new))

    def _only_gains(self, change: Change) -> bool:
        if not matches(change.path, file_kinds.TEST_CASES):
            return False
        gone = set(self._parts.read(change.old).splitlines()) - set(self._parts.read(change.new).splitlines())
        added = self._parts.added_lines(change)
        return all(map(_IMPORT.match, gone)) and not any(map(_REACHES_OUT.search, added))

    def _cases(self, change: Change, blob: Blob) -> dict[str, Case]:
        cases = census.cases_in(change.path, self._parts.read(blob))
        if change.path.endswith(".snap"):
            cases[WHOLE_FILE].assertions = self._snapshots_in_use(change.path, cases[WHOLE_FILE].assertions)
        if change not in self._parts.test_side or file_kinds.is_test_config(change.path):
            # Assertions outside tests are the product's or the fixtures' own.
            del cases[WHOLE_FILE]
        if not (change.path.endswith(".rs") or matches(change.path, file_kinds.TEST_CASES)):
            return {name: replace(case, collected=False) for name, case in cases.items()}
        return cases

    def _snapshots_in_use(self, path: str, stored: list[str]) -> list[str]:
        """The keys of those that a test takes after the patch. A value does not say what it is about."""
        test = path.replace("__snapshots__/", "").removesuffix(".snap")
        changed = [self._parts.read(item.new) for item in self._parts.changes if item.path == test]
        source = changed[0] if changed else self._parts.git.read(f"{self._parts.base}:{test}") or b""
        cases = census.cases_in(test, source).items()
        takers = [name for name, case in cases if name and re.search(r"(?<!Inline)Snapshot\(", case.text)]
        keys = (text.partition("`]")[0] for text in stored)
        return [key for key in keys if any(name in key for name in takers)]

    @staticmethod
    def _assertions(side: Cases, path: str) -> list[str]:
        return [text for case in side.get(path, {}).values() if not case.skipped for text in case.assertions]


def _words(text: bytes) -> Counter[bytes]:
    return Counter(re.findall(rb"\w+", text))
