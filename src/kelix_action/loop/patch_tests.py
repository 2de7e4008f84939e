"""A patch seen as code and tests: which is which, and what it does to the tests that were there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from kelix_action.loop import census, file_kinds
from kelix_action.loop.check_scripts import files_run_by, looks_like_a_check
from kelix_action.loop.mixed_files import with_tests_of
from kelix_action.plan import paths
from kelix_action.plan.acceptance import named_files
from kelix_action.plan.globs import matches, normalise
from kelix_action.plan.model import Task
from kelix_action.plan.settings import VerifySettings
from kelix_action.system import objects
from kelix_action.system.git import Git
from kelix_action.system.objects import Blob, Change, Content

Cases = dict[str, dict[str, census.Case]]

# A new test file that does these things can change the result of the tests beside it.
_REACHES_OUT = re.compile(
    rb"sys\.modules|sys\.path|_exit\(|\b(sys|pytest|process|os)\.[eE]xit\(|\bTestMain\b|^func init\(|"
    rb"pytest_plugins|"
    rb"^[ \t]*(?!self\.|cls\.)\w+(\.\w+)+ *= |^[ \t]*setattr\(|\)\.start\(\)|\bwrite_text\(|\bwriteFile",
    re.MULTILINE,
)
_DESELECTS = re.compile(
    rb"collect_ignore|pytest_ignore_collect|pytest_collection_modifyitems|pytest_runtest_makereport|--deselect|"
    rb"--ignore\b|--collect-only|\b-k |testPathIgnorePatterns|--test-(skip|name)-pattern|\|\| *(true|exit 0)"
)


class PatchTests:
    def __init__(
        self, git: Git, base: str, changes: Sequence[Change], task: Task, settings: VerifySettings
    ) -> None:
        self.git, self.base, self.changes = git, base, changes
        self._task, self._settings = task, settings
        self._run_as_checks, self._run_as_programs = files_run_by([*settings.commands, task.verify])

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
        had_tests = [path for path in self.old_parts if not path.endswith(".rs") or self._has_cases(path)]
        return sorted([item.path for item in self.test_side if not self._only_adds_cases(item)] + had_tests)

    @cached_property
    def rewritten(self) -> list[str]:
        """Those of them that do more than gain lines beside the old tests."""
        by_path = {change.path: change for change in self.changes}
        return [path for path in self.altered if not self._only_gains(by_path[path])] or self.altered

    def old_tests(self) -> dict[str, Content]:
        """What to put back into the candidate to run exactly the old tests on the new code."""
        needed = self._run_as_checks | self._run_as_programs
        whole = {item.path: item.old for item in self.test_side if item.old or item.path not in needed}
        return {**whole, **self.old_parts}

    def new_tests(self, *, inline: bool) -> dict[str, Content]:
        """What to put into the base to run the patch's tests on the old code."""
        files: dict[str, Content] = {change.path: change.new for change in self.test_side}
        for change in self.changes:
            if inline and change.path.endswith(".rs") and change.path in self.old_parts:
                files[change.path] = self._mixed(change, code=change.old, tests=change.new)
        return files

    @cached_property
    def cases(self) -> tuple[Cases, Cases]:
        """The cases of the changed files, before and after."""
        holders = [item for item in self.changes if item in self.test_side or item.path.endswith(".rs")]
        sources = [item for item in holders if not matches(item.path, file_kinds.DOCUMENTS)]
        before = {item.path: self._cases(item, item.old) for item in sources if item.old}
        return before, {item.path: self._cases(item, item.new) for item in sources if item.new}

    def new_assertions(self, path: str) -> list[str]:
        old, new = (self._assertions(side, path) for side in self.cases)
        return [assertion for assertion in new if assertion not in old]

    def weakening(self) -> str:
        for change in self.changes:
            configures = file_kinds.is_test_config(change.path) or change.path in self.old_parts
            old, new = (
                len(_DESELECTS.findall(self._read(side))) if configures else 0
                for side in (change.old, change.new)
            )
            if new > old and not change.path.endswith(".rs") and not self.is_named(change.path):
                return f"makes {change.path} leave tests out"
        return census.weakening(*self.cases)

    def rewrites_only_other_tests(self) -> bool:
        """Whether no test whose expectations changed has any word in common with the task."""
        before, after = self.cases
        words = set(_words(f"{self._task.title} {self._task.details} {self._task.verify}"))
        subjects = []
        for path, cases in before.items():
            standing = self._assertions(after, path)
            for name, case in cases.items():
                if not set(case.assertions) <= set(standing):
                    now = after.get(path, {}).get(name, case)
                    differing = set(_words(" ".join(case.assertions))) ^ set(_words(" ".join(now.assertions)))
                    subjects.append({*_words(f"{name} {' '.join(case.calls)}"), *differing} - {"test"})
        return bool(subjects) and not any(subject & words for subject in subjects)

    def _is_test_side(self, change: Change) -> bool:
        path = change.path
        if (
            file_kinds.is_test(path, self._settings)
            or file_kinds.is_test_config(path)
            or path in self._run_as_checks
        ):
            return path.rpartition("/")[2] not in ("package.json", "pyproject.toml", "Cargo.toml")
        if path in self._run_as_programs:
            # `verify: python app.py --version` runs the product, which is the very thing to change.
            is_product = any(same_file(path, name) for name in self.named) or not self._in_suite(path)
            return looks_like_a_check(path) or not is_product
        return looks_like_a_check(path) and posixpath.basename(path).encode() in self._launchers

    def _in_suite(self, path: str) -> bool:
        return path in files_run_by(self._settings.commands)[1] or path.endswith(".sh")

    @cached_property
    def _launchers(self) -> bytes:
        """The text of the scripts that the commands run, which may run further scripts."""
        names = sorted({*self._run_as_checks, *self._run_as_programs, "package.json"})
        return b"\n".join(
            self.git.read(f"{self.base}:{name}") or b"" for name in names if name[:1] not in "./"
        )

    def _only_adds_cases(self, change: Change) -> bool:
        if change.old or file_kinds.is_test_config(change.path):
            return False
        is_inert = matches(change.path, file_kinds.TEST_CASES) or not re.search(
            r"\.(py|[cm]?[jt]s|rb|go)$", change.path
        )
        return is_inert and not _REACHES_OUT.search(self._read(change.new))

    def _only_gains(self, change: Change) -> bool:
        if not matches(change.path, file_kinds.TEST_CASES):
            return False
        return set(self._read(change.old).splitlines()) <= set(self._read(change.new).splitlines())

    def _mixed(self, change: Change, *, code: Blob | None, tests: Blob | None) -> bytes | None:
        if (
            not (code and tests)
            or change in self.test_side
            or not change.path.endswith((".rs", ".toml", ".json", ".cfg"))
        ):
            return None
        return with_tests_of(change.path, self._read(code), self._read(tests))

    def _cases(self, change: Change, blob: Blob) -> dict[str, census.Case]:
        cases = census.cases_in(change.path, self._read(blob))
        if change not in self.test_side or file_kinds.is_test_config(change.path):
            # Assertions outside tests are the product's or the fixtures' own.
            del cases[census.WHOLE_FILE]
        return cases

    def _has_cases(self, path: str) -> bool:
        return bool(self.cases[0].get(path))

    @staticmethod
    def _assertions(side: Cases, path: str) -> list[str]:
        return [text for case in side.get(path, {}).values() if not case.skipped for text in case.assertions]

    def _read(self, blob: Blob | None) -> bytes:
        return objects.content(self.git, blob)


def same_file(path: str, name: str) -> bool:
    """People leave out leading folders when they name a file."""
    return path == name or path.endswith(f"/{name}")


def _words(text: str) -> list[str]:
    """Cut to five letters, so that `greeting` meets `greet`."""
    return [word.lower()[:5] for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\d_a-zA-Z]+", text)]
