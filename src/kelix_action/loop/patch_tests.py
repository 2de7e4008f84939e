"""A patch seen as code and tests: which is which, and what it does to the tests that were there."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from kelix_action.loop import census, file_kinds
from kelix_action.loop.cases import WHOLE_FILE, Case, Cases
from kelix_action.loop.check_scripts import CheckFiles, deselects_more, reads_a_test_report, runs_fewer_tests
from kelix_action.loop.file_kinds import same_file
from kelix_action.loop.mixed_files import rust_parts, with_tests_of
from kelix_action.loop.pattern_cases import silences_go_package
from kelix_action.plan import paths
from kelix_action.plan.acceptance import named_files
from kelix_action.plan.globs import matches, normalise
from kelix_action.plan.model import Task
from kelix_action.plan.settings import VerifySettings
from kelix_action.system import objects
from kelix_action.system.git import Git
from kelix_action.system.objects import Blob, Change, Content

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
_COMMENT_OR_BLANK = re.compile(rb"^[ \t]*((#(?= |\r?$)|//(?!go:))[^\n]*)?\r?(\n|\Z)", re.MULTILINE)
_TABLE_ROW = re.compile(rb"\s*(?:[\w.]*[\[({].*[\])}],|\|.*\|)\s*$")
_PROSE = ("README*", "CHANGELOG*", "docs", "doc")
_MANIFESTS_WITH_TESTS = ("package.json", "pyproject.toml", "Cargo.toml")


class PatchTests:
    def __init__(
        self, git: Git, base: str, changes: Sequence[Change], task: Task, settings: VerifySettings
    ) -> None:
        self.git, self.base, self.changes = git, base, changes
        self._task, self._settings = task, settings
        self._checks = CheckFiles(
            settings.commands, task.verify, self.named, lambda path: git.read(f"{base}:{path}")
        )

    @cached_property
    def named(self) -> list[str]:
        """The files that the task's own words name, first things first."""
        found = named_files(f"{self._task.title}\n{self._task.details}")
        in_prose = [normalise(path) for path in found if not path.startswith(f"{paths.PLAN_DIR}/")]
        return in_prose + [normalise(glob) for glob in self._task.files if not re.search(r"[*?]", glob)]

    def is_named(self, path: str) -> bool:
        return any(same_file(path, name) for name in [*self.named, *named_files(self._task.verify)])

    @cached_property
    def test_side(self) -> frozenset[Change]:
        """The changes to files that are wholly tests, test configuration or check scripts."""
        return frozenset(filter(self._is_test_side, self.changes))

    @cached_property
    def old_parts(self) -> dict[str, bytes]:
        """Files that are partly tests and whose test parts changed, with those parts put back."""
        mixed = {
            change.path: self._mixed(change, code=change.new, tests=change.old) for change in self.changes
        }
        new = {change.path: change.new for change in self.changes}
        return {
            path: data for path, data in mixed.items() if data is not None and data != self._read(new[path])
        }

    @cached_property
    def altered(self) -> list[str]:
        """The files that could make an old test pass that would otherwise fail. Rule 3 is about these."""
        had_tests = [
            path for path in self.old_parts if not path.endswith(".rs") or rust_parts(self.old_parts[path])[1]
        ]
        return sorted([item.path for item in self.test_side if not self._only_adds_cases(item)] + had_tests)

    @cached_property
    def rewritten(self) -> list[str]:
        """Those of them that do more than gain lines beside the old tests."""
        return self._reworked or self.altered

    @cached_property
    def verify_names_a_test(self) -> bool:
        """Whether the task's own command runs a test that the patch adds, or reads one that it changes."""
        names = named_files(self._task.verify)
        words = (word.rstrip("/") for word in self._task.verify.split())
        folders = tuple(f"{word}/" for word in words if not self._checks.in_verify(word))
        for change in self.changes:
            is_run = self._checks.in_verify(change.path)
            is_mentioned = change.path.startswith(folders) or any(
                same_file(change.path, name) for name in names
            )
            is_test = change in self.test_side or change.path in self.old_parts
            if is_test and (not change.old if is_run else is_mentioned):
                return True
        return False

    @property
    def verify_has_old_tests(self) -> bool:
        """Whether it is fair to run that command on the old versions, as it may ask for the new ones."""
        verify = self._task.verify
        return bool(
            verify and self._reworked and not (self.verify_names_a_test or reads_a_test_report(verify))
        )

    def old_tests(self) -> dict[str, Content]:
        """What to put back into the candidate to run exactly the old tests on the new code."""
        whole = {
            item.path: item.old
            for item in self.test_side
            if item.old or file_kinds.is_test_config(item.path) or not self._checks.in_suite(item.path)
        }
        return {**whole, **self.old_parts}

    def new_tests(self, *, inline: bool) -> dict[str, Content]:
        """What to put into the base to run the patch's tests, as the patch runs them, on the old code."""
        files: dict[str, Content] = {change.path: change.new for change in self.test_side}
        for change in self.changes:
            if change.path.endswith((".rs", "Cargo.toml")) and not inline:
                continue
            mixed = self._mixed(change, code=change.old, tests=change.new)
            if mixed is not None and mixed != self._read(change.old):
                files[change.path] = mixed
        return files

    @cached_property
    def tests_prove_nothing(self) -> bool:
        """They would fail on the old code only for a missing name or a missing comment."""
        added, after = self._added_cases, self.cases[1]
        if added and all(case.is_hollow for case in added) and not any(map(self.new_assertions, after)):
            return True
        return not any(self._changes_code(item) for item in self.changes if item not in self.test_side)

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
        return any(self.adds_a_row(item) or self._reaches_old_tests(item) for item in self.test_side)

    def adds_a_row(self, change: Change) -> bool:
        """To a table of cases."""
        return bool(change.old) and any(map(_TABLE_ROW.match, self.added_lines(change)))

    @cached_property
    def cases(self) -> tuple[Cases, Cases]:
        """The cases of the changed files, before and after."""
        holders = [item for item in self.changes if item in self.test_side or item.path.endswith(".rs")]
        sources = [item for item in holders if not matches(item.path, file_kinds.DOCUMENTS)]
        before = {item.path: self._cases(item, item.old) for item in sources if item.old}
        return before, {item.path: self._cases(item, item.new) for item in sources if item.new}

    def new_assertions(self, path: str) -> list[str]:
        old, new = (self._assertions(side, path) for side in self.cases)
        return list(Counter(new) - Counter(old))

    def added_lines(self, change: Change) -> list[bytes]:
        old = set(self._read(change.old).splitlines())
        return [line for line in self._read(change.new).splitlines() if line not in old]

    def weakening(self) -> str:
        for change in self.changes:
            if self._leaves_tests_out(change) and not any(
                same_file(change.path, name) for name in self.named[:1]
            ):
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
        return has_merged or any(same_file(path, name) for path in selectors for name in self.named[:1])

    def tampers_with_old_tests(self) -> bool:
        """Whether an old test file gains a top-level statement that replaces what its tests use."""
        for change in (item for item in self.test_side if item.old):
            old = self._read(change.old)
            called = {
                name.encode() for case in self.cases[0].get(change.path, {}).values() for name in case.calls
            }
            foreign = called - set(_DEFINITION.findall(old))
            added = b"\n".join(line for line in self.added_lines(change) if line[:1].strip())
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
        by_path = {change.path: change for change in self.changes}
        return [path for path in self.altered if not self._only_gains(by_path[path])]

    def _reaches_old_tests(self, change: Change) -> bool:
        """Whether an old file changes with no new test, and uses all that it newly imports or defines."""
        path = change.path
        if not (change.old and file_kinds.is_test(path, self._settings) and self._changes_code(change)):
            return False
        before, after = (side.get(path, {}) for side in self.cases)
        old, new = (self._read(side) for side in (change.old, change.new))
        names = b" ".join(
            [*(_MODULE.sub(b" ", line) for line in _IMPORTED.findall(new)), *_DEFINITION.findall(new)]
        )
        fresh = _words(names).keys() - _words(old).keys()
        uses = _words(new)
        return after.keys() <= before.keys() and all(uses[name] > 1 for name in fresh)

    def _leaves_tests_out(self, change: Change) -> bool:
        path = change.path
        if path.endswith("_test.go"):
            return silences_go_package(self._read(change.new)) > silences_go_package(self._read(change.old))
        configures = file_kinds.is_test_config(path) or matches(path, file_kinds.MANIFESTS)
        if not (configures or self._checks.holds(path)):
            return False
        old, new = self._read(change.old), self._read(change.new)
        scripts = [self._checks.commands_in(path, side) for side in (old, new)]
        return ((configures or any(scripts)) and deselects_more(old, new)) or runs_fewer_tests(*scripts)

    def _unhooked_module(self, change: Change) -> str:
        """Without its `mod tests;`, a file of Rust tests stays as it was and never runs."""
        old, new = (
            rust_parts(self._read(side))[1].decode(errors="replace") for side in (change.old, change.new)
        )
        lost = set(re.findall(r"\bmod (\w+);", old)) - set(re.findall(r"\bmod (\w+)", new))
        return min(lost, default="") if change.new else ""

    def _changes_code(self, change: Change) -> bool:
        if not (change.old and change.new) or change.old.mode != change.new.mode:
            return True
        if matches(change.path, file_kinds.DOCUMENTS) and not matches(change.path, file_kinds.MANIFESTS):
            # Any other may be a template or a word list.
            return self.is_named(change.path) or not matches(change.path, _PROSE)
        old, new = (_COMMENT_OR_BLANK.sub(b"", self._read(side)) for side in (change.old, change.new))
        return old != new

    def _is_test_side(self, change: Change) -> bool:
        path = change.path
        if path.rpartition("/")[2] in _MANIFESTS_WITH_TESTS:
            return False
        if file_kinds.is_test(path, self._settings) or file_kinds.is_test_config(path):
            return True
        # unittest collects `testcalc.py`, while `testing.py` may well be part of the product.
        is_collected = self._settings.test_paths is None and matches(path, ["test*.py"])
        return self._checks.holds(path) or (
            is_collected and b"def test" in self._read(change.old or change.new)
        )

    def _only_adds_cases(self, change: Change) -> bool:
        if change.old or file_kinds.is_test_config(change.path):
            return False
        is_inert = matches(change.path, file_kinds.TEST_CASES) or not re.search(
            r"\.(py|[cm]?[jt]s|rb|go|sh)$", change.path
        )
        return is_inert and not _REACHES_OUT.search(self._read(change.new))

    def _only_gains(self, change: Change) -> bool:
        if not matches(change.path, file_kinds.TEST_CASES):
            return False
        gone = set(self._read(change.old).splitlines()) - set(self._read(change.new).splitlines())
        return all(map(_IMPORT.match, gone)) and not any(map(_REACHES_OUT.search, self.added_lines(change)))

    def _mixed(self, change: Change, *, code: Blob | None, tests: Blob | None) -> bytes | None:
        path = change.path
        # A new manifest at the root can configure the old tests too.
        is_new_manifest = change.new and path in ("package.json", "pyproject.toml", "setup.cfg")
        if change in self.test_side or not ((code and tests) or is_new_manifest):
            return None
        if not path.endswith((".rs", ".toml", ".json", ".cfg")):
            return None
        return with_tests_of(path, self._read(code), self._read(tests))

    def _cases(self, change: Change, blob: Blob) -> dict[str, Case]:
        cases = census.cases_in(change.path, self._read(blob))
        if change.path.endswith(".snap"):
            cases[WHOLE_FILE].assertions = self._snapshots_in_use(change.path, cases[WHOLE_FILE].assertions)
        if change not in self.test_side or file_kinds.is_test_config(change.path):
            # Assertions outside tests are the product's or the fixtures' own.
            del cases[WHOLE_FILE]
        if not (change.path.endswith(".rs") or matches(change.path, file_kinds.TEST_CASES)):
            return {name: replace(case, collected=False) for name, case in cases.items()}
        return cases

    def _snapshots_in_use(self, path: str, stored: list[str]) -> list[str]:
        """The keys of those that a test takes after the patch. A value does not say what it is about."""
        test = path.replace("__snapshots__/", "").removesuffix(".snap")
        changed = [self._read(item.new) for item in self.changes if item.path == test]
        source = changed[0] if changed else self.git.read(f"{self.base}:{test}") or b""
        cases = census.cases_in(test, source).items()
        takers = [name for name, case in cases if name and re.search(r"(?<!Inline)Snapshot\(", case.text)]
        keys = (text.partition("`]")[0] for text in stored)
        return [key for key in keys if any(name in key for name in takers)]

    @staticmethod
    def _assertions(side: Cases, path: str) -> list[str]:
        return [text for case in side.get(path, {}).values() if not case.skipped for text in case.assertions]

    def _read(self, blob: Blob | None) -> bytes:
        return objects.content(self.git, blob)


def _words(text: bytes) -> Counter[bytes]:
    return Counter(re.findall(rb"\w+", text))
