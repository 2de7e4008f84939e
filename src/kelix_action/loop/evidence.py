"""Rules 3 and 4: the old tests hold, and something shows that the work is what the task asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kelix_action.loop import file_kinds, suite_output
from kelix_action.loop.cases import WHOLE_FILE
from kelix_action.loop.checkout import Checkout, Run
from kelix_action.loop.file_kinds import same_file
from kelix_action.loop.guards import is_promoted
from kelix_action.loop.mixed_files import rust_parts
from kelix_action.loop.patch_parts import PatchParts
from kelix_action.loop.patch_tests import PatchTests
from kelix_action.loop.rewrites import Rewrites
from kelix_action.plan.globs import matches
from kelix_action.plan.ledger import CHECKED, PROVEN
from kelix_action.plan.model import Task
from kelix_action.plan.settings import Settings
from kelix_action.system import objects
from kelix_action.system.git import Git

_COMMENTS = re.compile(rb"<!--.*?(?:-->|\Z)|^[ \t]*(?:#|//|;)[^\n]*", re.MULTILINE | re.DOTALL)
_RUST_COMMENTS = re.compile(rb"^[ \t]*//[^\n]*", re.MULTILINE)
_RUST_DOC_TEST = re.compile(rb"\s*//[/!]\s*assert(_eq|_ne)?!\(")
_ASKS_FOR_TESTS = re.compile(
    r"(add|write) (an? |more )?(unit |regression )?tests? (for|of|to) ", re.IGNORECASE
)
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
        self._parts = PatchParts(git, base, objects.changes(git, base, commit), self._task, settings.verify)
        self._patch = PatchTests(self._parts)

    def judge(self) -> Judgement:
        patch, waived = self._patch, not self._task.needs_proof
        old = self._old_tests()
        rewritten = [] if old.is_green else patch.rewritten
        if not waived and (reason := self._objection(old)):
            return Judgement(reason=reason, output=old.output, rewritten_tests=rewritten)
        is_checked = waived or (not rewritten and self._is_checked())
        if self._is_proven(old, inline=bool(rewritten), is_checked=is_checked):
            return Judgement(PROVEN, rewritten_tests=rewritten)
        if is_checked:
            return Judgement(CHECKED, rewritten_tests=rewritten or patch.rewritten * bool(patch.weakening()))
        reason = "the checks pass without the patch too, so nothing shows that it does the task"
        return Judgement(reason=f"{reason}; add a test that fails on the old code", rewritten_tests=rewritten)

    def _old_tests(self) -> Run:
        patch = self._patch
        if not patch.altered:
            return Run()
        suite = self._settings.verify.commands
        run = self._run(
            self._commit, self._parts.old_tests(), [*suite, *[self._task.verify] * patch.verify_has_old_tests]
        )
        # A task's own command often selects a test or a target that the patch adds.
        asks_for_new = len(run.passed) == len(suite) and run.found_nothing_to_run
        return run if run.is_green or (not asks_for_new and self._had_checks()) else Run()

    def _had_checks(self) -> bool:
        """A project's first tests have no older ones to hold."""
        if any(change.old for change in self._parts.test_side) or not self._settings.verify.commands:
            return True
        files = self._git.names("ls-tree", "-r", "-z", "--name-only", self._base)
        if any(matches(path, self._settings.verify.test_paths or file_kinds.TEST_CASES) for path in files):
            return True
        return not self._run(self._base, {}, self._settings.verify.commands).found_no_tests

    def _objection(self, old: Run) -> str:
        patch = self._patch
        rewrites = Rewrites(*patch.cases, self._task)
        abandoned = rewrites.abandoned()
        if weakened := patch.weakening() or (abandoned and f"stops testing {abandoned}"):
            return f"the patch {weakened}; keep the existing tests as strong as they are"
        if old.is_green:
            gains = self._checkout.gains(self._commit, old).values()
            is_narrowed = min(gains, default=0) < 0 and not patch.may_run_fewer_tests
            return "the checks run fewer tests with the patch than with the old tests" if is_narrowed else ""
        failure = f"the old tests fail on the new code ({old.describe()})"
        if unnamed := [path for path in patch.rewritten if not self._parts.is_named(path)]:
            return f"{failure}, and the task does not name {', '.join(unnamed[:5])}, which the patch changes"
        subjects = rewrites.on_topic()
        if not any(subjects) and (subjects or patch.tampers_with_old_tests()):
            return f"{failure}, and the tests that the patch rewrites are not about this task"
        if not (old.in_setup or self._passes_on_base(old.failed)):
            return f"{failure}, as they did before; make them pass as they are"
        return ""

    def _passes_on_base(self, command: str) -> bool:
        return (
            self._checkout.has_passed(self._base, [command]) or self._run(self._base, {}, [command]).is_green
        )

    def _is_proven(self, old: Run, *, inline: bool, is_checked: bool) -> bool:
        patch = self._patch
        tests, commands = self._parts.new_tests(inline=inline), checks_of(self._task, self._settings)
        if not self._parts.code_side or (is_checked and not (tests or self._task.verify)):
            # A patch with no tests, or nothing else, is not worth one more run of the suite.
            return False
        if tests and patch.tests_prove_nothing:
            tests = {}
            commands = commands[:-1] if self._task.verify and self._parts.verify_names_a_test else commands
        if not tests and self._checkout.has_passed(self._base, commands):
            return False
        # The task's own command is the likeliest to fail, and usually the quickest.
        ordered = sorted(commands, key=lambda command: command != self._task.verify)
        run = self._run(self._base, tests, ordered, same_dependencies=True)
        ended_early = self._checkout.passed_by_quitting(self._commit, run)
        if run.is_green or run.found_no_tests or ended_early:
            return False
        return not (tests and self._runs_no_new_test(run, old))

    def _runs_no_new_test(self, failure: Run, old: Run) -> bool:
        """Tests that the old code cannot even load must at least run on the new. Only doubt costs a run."""
        patch, command = self._patch, failure.failed
        if not (suite_output.could_not_load(failure.output) and old.is_green) or patch.may_run_fewer_tests:
            return False
        if patch.extends_old_tests or (patch.adds_a_running_test and command not in old.passed):
            return False
        old = old if command in old.passed else self._run(self._commit, self._parts.old_tests(), [command])
        gains = self._checkout.gains(self._commit, old)
        return command in gains and not any(gains.values()) and self._passes_on_base(command)

    def _is_checked(self) -> bool:
        patch = self._patch
        if self._adds_a_rust_test():
            return True
        named = self._parts.named
        if _ASKS_FOR_TESTS.match(self._task.details) and not self._parts.code_side:
            # In "add tests for calc.py to tests/test_calc.py", the first file is only the subject.
            named = [name for name in named if file_kinds.is_test(name, self._settings.verify)]
        first = next((item for item in self._parts.changes if named and same_file(item.path, named[0])), None)
        if first is None:
            return False
        old, new = self._parts.read(first.old), self._parts.read(first.new)
        if matches(first.path, file_kinds.DOCUMENTS) and not matches(first.path, file_kinds.MANIFESTS):
            return _differ(old, new, _HIDDEN_TEXT)
        if matches(first.path, file_kinds.CONFIGURATION):
            return _differ(old, new)
        if not file_kinds.is_test(first.path, self._settings.verify):
            return False
        if not (matches(first.path, file_kinds.TEST_CASES) or any(patch.cases[1].get(first.path, ()))):
            # Test data, or a helper.
            return _differ(old, new) and self._fits(new)
        return self._gains_a_test(first) and self._fits(new)

    def _adds_a_rust_test(self) -> bool:
        """A test alone is enough only for a task that asks for tests."""
        patch = self._patch
        sources = [item for item in self._parts.code_side if item.path.endswith(".rs")]
        added = (line for item in sources for line in self._parts.added_lines(item))
        has_example = any(map(_RUST_DOC_TEST.match, added))
        if not (has_example or any(patch.new_assertions(item.path) for item in sources)):
            return False
        parts = [[rust_parts(self._parts.read(side)) for side in (item.old, item.new)] for item in sources]
        if any(_differ(old[0], new[0], _RUST_COMMENTS) for old, new in parts):
            return True
        asks = re.search(r"\b(tests?|cover\w*)\b", self._task.title, re.IGNORECASE)
        return bool(asks) and self._fits(b"".join(new[1] for _, new in parts))

    def _gains_a_test(self, change: objects.Change) -> bool:
        """An assertion, a row in a table of cases, or a test that asserts through a helper in the file."""
        patch = self._patch
        before, after = (side.get(change.path, {}) for side in patch.cases)
        has_helpers = WHOLE_FILE in after and after[WHOLE_FILE].assertions
        added = [
            case for name, case in after.items() if name not in before and case.calls and not case.skipped
        ]
        return bool(patch.new_assertions(change.path) or patch.adds_a_row(change) or (has_helpers and added))

    def _fits(self, tests: bytes) -> bool:
        """A code task may name only its test file, so the tests must use, not define, what it speaks of."""
        calls = re.findall(r"(\w+)\((?<!case\()(?<!test\()", f"{self._task.title} {self._task.details}")
        text = tests.decode(errors="replace")
        return not calls or any(
            re.search(rf"\b{name}\s*\(|\.{name}\b", text)
            and (
                name.startswith("test")
                or not re.search(rf"^(def|function|const) {name}\b(?!.*require)", text, re.M)
            )
            for name in calls
        )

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
