"""Rules 3 and 4: the old tests hold, and something shows that the work is what the task asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kelix_action.loop import file_kinds
from kelix_action.loop.checkout import Checkout, Run
from kelix_action.loop.guards import is_promoted
from kelix_action.loop.patch_tests import PatchTests, same_file
from kelix_action.plan.acceptance import named_files
from kelix_action.plan.globs import matches
from kelix_action.plan.ledger import CHECKED, PROVEN
from kelix_action.plan.model import Task
from kelix_action.plan.settings import Settings
from kelix_action.system import objects
from kelix_action.system.git import Git

_COMMENTS = re.compile(rb"<!--.*?(?:-->|\Z)|^[ \t]*(?:#|//|;)[^\n]*", re.MULTILINE | re.DOTALL)
_HIDDEN_TEXT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


@dataclass(slots=True)
class Judgement:
    evidence: str = ""  # "" if the work fails one of the rules
    reason: str = ""
    output: str = ""
    rewritten_tests: list[str] = field(default_factory=list)


def checks_of(task: Task, settings: Settings) -> list[str]:
    return [*settings.verify.commands, *filter(None, [task.verify])]


class Trial:
    """One green candidate, judged against its base."""

    def __init__(
        self, git: Git, checkout: Checkout, settings: Settings, task: Task, base: str, commit: str, log: Path
    ) -> None:
        self._git, self._checkout, self._settings, self._log = git, checkout, settings, log
        self._base, self._commit = base, commit
        # Nothing that an unpromoted task says may count in its favour.
        self._task = task if is_promoted(task) else replace(task, title="", notes={})
        self._patch = PatchTests(git, base, objects.changes(git, base, commit), self._task, settings.verify)

    def judge(self) -> Judgement:
        patch, waived = self._patch, not self._task.needs_proof
        old = self._old_tests()
        rewritten = [] if old.is_green else patch.rewritten
        if not waived and (reason := self._objection(old)):
            return Judgement(reason=reason, output=old.output, rewritten_tests=rewritten)
        is_checked = waived or (not rewritten and self._is_checked())
        if self._is_proven(inline=bool(rewritten), is_checked=is_checked):
            return Judgement(PROVEN, rewritten_tests=rewritten)
        if is_checked:
            return Judgement(CHECKED, rewritten_tests=rewritten or patch.rewritten * bool(patch.weakening()))
        reason = "the checks pass without the patch too, so nothing shows that it does the task"
        return Judgement(reason=f"{reason}; add a test that fails on the old code", rewritten_tests=rewritten)

    def _old_tests(self) -> Run:
        patch = self._patch
        if not patch.altered:
            return Run()
        commands = list(self._settings.verify.commands)
        if self._task.verify and self._old_tests_can_run(self._task.verify):
            commands.append(self._task.verify)
        run = self._run(self._commit, patch.old_tests(), commands)
        return run if run.is_green or self._had_checks() else Run()

    def _old_tests_can_run(self, verify: str) -> bool:
        """A task's own command often selects a test that the patch adds; only a whole old file is safe."""
        existing = [item.path for item in self._patch.test_side if item.old]
        names = named_files(verify)
        is_whole = not re.search(r"::|\s(-k|-t|-run|--grep|--test-name-pattern)\b", verify)
        return (
            is_whole
            and bool(names)
            and all(any(same_file(path, name) for path in existing) for name in names)
        )

    def _had_checks(self) -> bool:
        """A project's first tests have no older ones to hold."""
        if any(change.old for change in self._patch.test_side):
            return True
        files = self._git.names("ls-tree", "-r", "-z", "--name-only", self._base)
        if any(matches(path, self._settings.verify.test_paths or file_kinds.TEST_CASES) for path in files):
            return True
        return not self._run(self._base, {}, self._settings.verify.commands).found_no_tests

    def _objection(self, old: Run) -> str:
        patch = self._patch
        if weakened := patch.weakening():
            return f"the patch {weakened}; keep the existing tests as strong as they are"
        if old.is_green:
            return ""
        failure = f"the old tests fail on the new code ({old.describe()})"
        if unnamed := [path for path in patch.rewritten if not patch.is_named(path)]:
            return f"{failure}, and the task does not name {', '.join(unnamed[:5])}, which the patch changes"
        if patch.rewrites_only_other_tests():
            return f"{failure}, and the tests that the patch rewrites are not about this task"
        return ""

    def _is_proven(self, *, inline: bool, is_checked: bool) -> bool:
        tests, commands = self._patch.new_tests(inline=inline), checks_of(self._task, self._settings)
        if is_checked and not self._task.verify and len(tests) in (0, len(self._patch.changes)):
            # A patch with no tests, or nothing else, is not worth one more run of the suite.
            return False
        if not tests and self._checkout.has_passed(self._base, commands):
            return False
        # The task's own command is the likeliest to fail, and usually the quickest.
        ordered = commands[-1:] + commands[:-1] if self._task.verify else commands
        run = self._run(self._base, tests, ordered, same_dependencies=True)
        return not (run.is_green or run.found_no_tests)

    def _is_checked(self) -> bool:
        patch = self._patch
        inline = [
            item.path for item in patch.changes if item.path.endswith(".rs") and item not in patch.test_side
        ]
        if any(patch.new_assertions(path) for path in inline) and self._changes_rust_code():
            return True
        first = next(
            (item for item in patch.changes if patch.named and same_file(item.path, patch.named[0])), None
        )
        if first is None:
            return False
        old, new = (objects.content(self._git, side) for side in (first.old, first.new))
        if matches(first.path, file_kinds.DOCUMENTS) and not matches(first.path, file_kinds.MANIFESTS):
            return _differ(old, new, _HIDDEN_TEXT)
        if file_kinds.is_test(first.path, self._settings.verify) and not matches(
            first.path, file_kinds.CONFIGURATION
        ):
            return self._adds_a_fitting_test(first.path, new)
        return matches(first.path, file_kinds.CONFIGURATION) and _differ(old, new)

    def _changes_rust_code(self) -> bool:
        """A test alone is enough only for a task that asks for tests."""
        if re.search(r"\b(tests?|cover\w*)\b", self._task.title, re.IGNORECASE):
            return True
        for item in self._patch.changes:
            new = self._patch.old_parts.get(item.path) or objects.content(self._git, item.new)
            if item not in self._patch.test_side and _differ(objects.content(self._git, item.old), new):
                return True
        return False

    def _adds_a_fitting_test(self, path: str, text: bytes) -> bool:
        """A code task may name only its test file, so the test must call what the task speaks of."""
        calls = re.findall(r"(\w+)\(", f"{self._task.title} {self._task.details}")
        fits = not calls or any(name.encode() in text for name in calls)
        return fits and bool(self._patch.new_assertions(path))

    def _run(
        self,
        commit: str,
        files: Mapping[str, objects.Content],
        commands: Sequence[str],
        *,
        same_dependencies: bool = False,
    ) -> Run:
        mixed = (
            objects.write_commit(self._git, [commit], "Mix code and tests", files=files) if files else commit
        )
        return self._checkout.run(
            mixed, commands, self._settings, self._log, same_dependencies=same_dependencies
        )


def _differ(old: bytes, new: bytes, comments: re.Pattern[bytes] = _COMMENTS) -> bool:
    """In more than comments and white space."""
    return comments.sub(b"", old).split() != comments.sub(b"", new).split()
