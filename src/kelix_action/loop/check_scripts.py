"""Which files a shell command runs as its checks."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

_SEPARATORS = re.compile(r"&&|\|\||[;|&\n(){}`]")
_WRAPPERS = re.compile(
    r"env|exec|time|timeout|nice|command|xvfb-run|npx|uv|poetry|pipenv|bundle|run|!|\d+\w?"
)
_INTERPRETERS = re.compile(
    r"(ba|z|da)?sh|source|\.|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|pwsh"
)
_TEST_RUNNERS = re.compile(r"py\.?test|unittest|jest|vitest|mocha|ava|rspec|bats|prove|phpunit|--test")
_TASK_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
    "task": ("Taskfile.yml",),
}
_CHECK_LIKE = re.compile(
    r"(^|[^a-z])(tests?|checks?|verify|lint|ci|spec|validate|smoke)([^a-z]|$)|runtests", re.I
)


def looks_like_a_check(path: str) -> bool:
    return bool(_CHECK_LIKE.search(posixpath.basename(path)))


def files_run_by(commands: Iterable[str]) -> tuple[set[str], set[str]]:
    """The paths that are given to a test runner or task runner, and those that are run as programs.

    The second kind may be the product itself. A file that is only read, as by `grep`, is neither.
    """
    checks: set[str] = set()
    programs: set[str] = set()
    for command in commands:
        folder = ""
        for part in _SEPARATORS.split(command):
            words = _without_wrappers([word.strip("\"'") for word in part.split()])
            if not words:
                continue
            program = posixpath.basename(words[0])
            operands = [word.partition("::")[0] for word in words[1:] if not word.startswith("-")]
            if program == "cd" and operands:
                folder = posixpath.join(folder, operands[0])
            elif program in _TASK_FILES or any(
                _TEST_RUNNERS.fullmatch(word) for word in (program, *words[1:3])
            ):
                checks |= _within(folder, [*_TASK_FILES.get(program, ()), *operands])
            elif _INTERPRETERS.fullmatch(program) and operands:
                module = operands[0].replace(".", "/")
                as_module = [f"{module}.py", f"{module}/__main__.py"] if words[1] == "-m" else []
                programs |= _within(folder, as_module or operands[:1])
            else:
                programs |= _within(folder, words[:1])
    return checks, programs


def _without_wrappers(words: list[str]) -> list[str]:
    while words and (_WRAPPERS.fullmatch(words[0]) or re.match(r"\w+=|-", words[0])):
        words = words[1:]
    return words


def _within(folder: str, names: Iterable[str]) -> set[str]:
    return {posixpath.normpath(posixpath.join(folder, name)) for name in names}
