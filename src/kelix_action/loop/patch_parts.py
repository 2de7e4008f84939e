"""A patch seen as code and tests: which is which, and how to try one without the other."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from kelix_action.loop import file_kinds
from kelix_action.loop.check_scripts import CheckFiles
from kelix_action.loop.file_kinds import same_file
from kelix_action.loop.mixed_files import with_tests_of
from kelix_action.plan import paths
from kelix_action.plan.acceptance import named_files
from kelix_action.plan.globs import matches, normalise
from kelix_action.plan.model import Task
from kelix_action.plan.settings import VerifySettings
from kelix_action.system import objects
from kelix_action.system.git import Git
from kelix_action.system.objects import Blob, Change, Content

_COMMENT_OR_BLANK = re.compile(rb"^[ \t]*((#(?= |\r?$)|//(?!go:))[^\n]*)?\r?(\n|\Z)", re.MULTILINE)
_PROSE = ("README*", "CHANGELOG*", "docs", "doc")
_MANIFESTS_WITH_TESTS = ("package.json", "pyproject.toml", "Cargo.toml")


class PatchParts:
    def __init__(
        self, git: Git, base: str, changes: Sequence[Change], task: Task, settings: VerifySettings
    ) -> None:
        self.git, self.base, self.changes = git, base, changes
        self.task, self.settings = task, settings
        self.checks = CheckFiles(
            settings.commands, task.verify, self.named, lambda path: git.read(f"{base}:{path}")
        )

    @cached_property
    def named(self) -> list[str]:
        """The files that the task's own words name, first things first."""
        found = named_files(f"{self.task.title}\n{self.task.details}")
        in_prose = [normalise(path) for path in found if not path.startswith(f"{paths.PLAN_DIR}/")]
        return in_prose + [normalise(glob) for glob in self.task.files if not re.search(r"[*?]", glob)]

    def is_named(self, path: str) -> bool:
        return any(same_file(path, name) for name in [*self.named, *named_files(self.task.verify)])

    def is_named_first(self, path: str) -> bool:
        return any(same_file(path, name) for name in self.named[:1])

    @cached_property
    def test_side(self) -> frozenset[Change]:
        """The changes to files that are wholly tests, test configuration or check scripts."""
        return frozenset(filter(self._is_test_side, self.changes))

    @cached_property
    def code_side(self) -> list[Change]:
        return [change for change in self.changes if change not in self.test_side]

    @cached_property
    def old_parts(self) -> dict[str, bytes]:
        """Files that are partly tests and whose test parts changed, with those parts put back."""
        mixed = {change: self._mixed(change, code=change.new, tests=change.old) for change in self.code_side}
        return {change.path: data for change, data in mixed.items() if data is not None}

    @cached_property
    def verify_names_a_test(self) -> bool:
        """Whether the task's own command runs a test that the patch adds, or reads one that it changes."""
        names = named_files(self.task.verify)
        words = (word.rstrip("/") for word in self.task.verify.split())
        folders = tuple(f"{word}/" for word in words if not self.checks.in_verify(word))
        for change in self.changes:
            is_run = self.checks.in_verify(change.path)
            is_mentioned = change.path.startswith(folders) or any(
                same_file(change.path, name) for name in names
            )
            is_test = change in self.test_side or change.path in self.old_parts
            if is_test and (not change.old if is_run else is_mentioned):
                return True
        return False

    def old_tests(self) -> dict[str, Content]:
        """What to put back into the candidate to run exactly the old tests on the new code."""
        whole = {
            item.path: item.old
            for item in self.test_side
            if item.old or file_kinds.is_test_config(item.path) or not self.checks.in_suite(item.path)
        }
        return {**whole, **self.old_parts}

    def new_tests(self, *, inline: bool) -> dict[str, Content]:
        """What to put into the base to run the patch's tests, as the patch runs them, on the old code."""
        files: dict[str, Content] = {change.path: change.new for change in self.test_side}
        for change in self.code_side:
            if change.path.endswith((".rs", "Cargo.toml")) and not inline:
                continue
            mixed = self._mixed(change, code=change.old, tests=change.new)
            if mixed is not None:
                files[change.path] = mixed
        return files

    def added_lines(self, change: Change) -> list[bytes]:
        old = set(self.read(change.old).splitlines())
        return [line for line in self.read(change.new).splitlines() if line not in old]

    def read(self, blob: Blob | None) -> bytes:
        return objects.content(self.git, blob)

    def changes_code(self, change: Change) -> bool:
        if not (change.old and change.new) or change.old.mode != change.new.mode:
            return True
        if matches(change.path, file_kinds.DOCUMENTS) and not matches(change.path, file_kinds.MANIFESTS):
            # Any other may be a template or a word list.
            return self.is_named(change.path) or not matches(change.path, _PROSE)
        old, new = (_COMMENT_OR_BLANK.sub(b"", self.read(side)) for side in (change.old, change.new))
        return old != new

    def _is_test_side(self, change: Change) -> bool:
        path = change.path
        if path.rpartition("/")[2] in _MANIFESTS_WITH_TESTS:
            return False
        if file_kinds.is_test(path, self.settings) or file_kinds.is_test_config(path):
            return True
        # unittest collects `testcalc.py`, while `testing.py` may well be part of the product.
        is_collected = self.settings.test_paths is None and matches(path, ["test*.py"])
        return self.checks.holds(path) or (
            is_collected and b"def test" in self.read(change.old or change.new)
        )

    def _mixed(self, change: Change, *, code: Blob | None, tests: Blob | None) -> bytes | None:
        """The file as in `code`, with the test parts of `tests`. None if that changes nothing."""
        path = change.path
        # A new manifest at the root can configure the old tests too.
        is_new_manifest = change.new and path in ("package.json", "pyproject.toml", "setup.cfg")
        if not ((code and tests) or is_new_manifest):
            return None
        if not path.endswith((".rs", ".toml", ".json", ".cfg")):
            return None
        original = self.read(code)
        mixed = with_tests_of(path, original, self.read(tests))
        return None if mixed == original else mixed
