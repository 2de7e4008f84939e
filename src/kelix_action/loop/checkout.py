"""Running the owner's checks on exactly one commit, in a clone that no agent works in."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kelix_action.loop import suite_output
from kelix_action.loop.file_kinds import LOCK_FILES, MANIFESTS
from kelix_action.plan.globs import matches
from kelix_action.plan.settings import Settings, VerifySettings
from kelix_action.system import objects
from kelix_action.system.environment import check_environment
from kelix_action.system.git import Git
from kelix_action.system.process import run_process
from kelix_action.system.scratch import Scratch
from kelix_action.system.secrets import scrubber_for

TIMED_OUT = 124  # as timeout(1) reports it

# Such a set-up copies or compiles the project's own code, so every file is one of its inputs.
_BUILDS = re.compile(
    r"\b(build|compile|cmake|tsc|generate|assemble)\b|\bmake\b|\bmvn\b|--no-editable|setup\.py install|"
    r"\binstall\b(?:(?!\s(?:-e|--editable)\s)[^;&|])*\s[\"']?\.(?:/\S*|\[\S*)?(?:[\"'\s]|$)"
)


@dataclass(slots=True)
class Run:
    passed: list[str] = field(default_factory=list)
    failed: str = ""  # the command that stopped it
    exit_code: int = 0
    output: str = ""
    in_setup: bool = False
    tails: list[str] = field(default_factory=list)  # of the commands that passed

    @property
    def is_green(self) -> bool:
        return not self.failed

    @property
    def found_no_tests(self) -> bool:
        return suite_output.found_no_tests(self.output)

    @property
    def found_nothing_to_run(self) -> bool:
        return self.found_no_tests or suite_output.found_no_target(self.output)

    @property
    def could_not_start(self) -> bool:
        return self.in_setup or suite_output.found_no_program(self.output)

    def describe(self) -> str:
        ending = "timed out" if self.exit_code == TIMED_OUT else f"exited {self.exit_code}"
        return f"{'set-up ' * self.in_setup}`{self.failed}` {ending}"


class Checkout:
    """Reused for a whole run. Only what `[verify] setup` made survives from one commit to the next."""

    def __init__(self, git: Git, folder: Path) -> None:
        self._git = git
        self._scratch = Scratch(git, folder)
        self._busy = threading.Lock()
        self._installed_for: tuple[str, tuple[str, ...]] | None = None  # a commit, and the set-up commands
        self._installed: list[str] = []
        self._green: dict[tuple[str, str], str] = {}  # by tree and command that passed: its last output

    def warm_up(self, commit: str) -> None:
        """Write the files while the agent works, so that verifying only has to change a few."""
        with self._busy:
            if not any(self._scratch.path.iterdir()):
                self._scratch.check_out(commit)

    def run(
        self,
        commit: str,
        commands: Sequence[str],
        settings: Settings,
        log: Path,
        *,
        same_dependencies: bool = False,
    ) -> Run:
        """`same_dependencies` keeps the last commit's, so that a missing test tool proves nothing."""
        with self._busy:
            if self._needs_setup(commit, settings.verify, same_dependencies):
                self._installed_for = None
                self._scratch.check_out(commit)
                setup = self._execute(settings.verify.setup, settings, log)
                if not setup.is_green:
                    return Run([], setup.failed, setup.exit_code, setup.output, in_setup=True)
                self._installed = [path for path in self._scratch.untracked() if "__pycache__" not in path]
                self._installed_for = (commit, settings.verify.setup)
            else:
                self._scratch.check_out(commit, keep=self._installed)
            run = self._execute(commands, settings, log)
            tree = self._git.tree(commit)
            self._green |= {
                (tree, command): tail for command, tail in zip(run.passed, run.tails, strict=True)
            }
            return run

    def has_passed(self, commit: str, commands: Sequence[str]) -> bool:
        """Only ever a reason to give less credit: a candidate itself is always run."""
        return all((self._git.tree(commit), command) in self._green for command in commands)

    def passed_by_quitting(self, commit: str, failure: Run) -> bool:
        """Whether the test runner that reported `failure` exited 0 on `commit` with no report at all."""
        passing = self._green.get((self._git.tree(commit), failure.failed))
        return passing is not None and suite_output.has_quit(failure.failed, failure.output, passing)

    def gains(self, commit: str, other: Run) -> dict[str, int]:
        """By command, where both say: how many more tests passed on `commit` than in the `other` run."""
        tree = self._git.tree(commit)
        own = [self._green.get((tree, command), "") for command in other.passed]
        found = zip(other.passed, map(suite_output.gain, other.tails, own), strict=True)
        return {command: gain for command, gain in found if gain is not None}

    def _needs_setup(self, commit: str, settings: VerifySettings, same_dependencies: bool) -> bool:
        if not settings.setup:
            return False
        if self._installed_for is None or self._installed_for[1] != settings.setup:
            return True
        changed = [change.path for change in objects.changes(self._git, self._installed_for[0], commit)]
        if settings.setup_inputs is not None:
            return any(matches(path, settings.setup_inputs) for path in changed)
        named = [word.strip("\"'") for word in " ".join(settings.setup).split() if re.search(r"\w", word)]
        scripts = (
            self._git.read(f"{commit}:{name.removeprefix('./')}") for name in named if name.endswith(".sh")
        )
        if _BUILDS.search(
            "\n".join([*settings.setup, *(text.decode(errors="replace") for text in scripts if text)])
        ):
            return bool(changed)
        return not same_dependencies and any(
            matches(path, (*MANIFESTS, *LOCK_FILES, *named)) for path in changed
        )

    def _execute(self, commands: Sequence[str], settings: Settings, log: Path) -> Run:
        run = Run()
        env, scrubber = check_environment(settings.verify, commands), scrubber_for(settings, commands)
        for command in commands:
            with log.open("a", encoding="utf-8") as transcript:
                print(f"$ {scrubber.scrub(command)}", file=transcript)
            finished = run_process(
                ["sh", "-c", command],
                cwd=self._scratch.path,
                env=env,
                log=log,
                timeout=settings.verify.timeout_seconds,
                scrubber=scrubber,
            )
            if finished.exit_code or finished.ended:
                code = finished.exit_code if finished.exit_code > 0 else 128 - finished.exit_code
                code = TIMED_OUT if finished.ended == "timeout" else code
                return replace(run, failed=command, exit_code=code, output=finished.tail)
            run.passed.append(command)
            run.tails.append(finished.tail)
        return run
