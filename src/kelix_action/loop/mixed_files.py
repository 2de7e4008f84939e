"""Files that are partly test and partly not: manifests, and Rust sources with a test module."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

_PACKAGE_KEYS = ("scripts", "jest", "mocha", "ava", "vitest", "c8", "nyc", "tap", "config")
_RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{", re.MULTILINE)
_TEST_TABLES = {
    "pyproject.toml": r"tool\.(pytest|coverage|tox|poe|pdm\.scripts)|project\.entry-points\.\"?pytest11",
    "Cargo.toml": r"test|lib|profile\.test",
    "setup.cfg": r"tool:pytest|coverage:\w+|tox:tox",
}


def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
    """`code` with the test parts of `tests`, another version of the file. None if it has no such parts."""
    name = path.rpartition("/")[2]
    if name.endswith(".rs"):
        return _rust_parts(code)[0] + _rust_parts(tests)[1]
    if name != "package.json" and name not in _TEST_TABLES:
        return None
    try:
        return (_package if name == "package.json" else _tables(name))(code.decode(), tests.decode()).encode()
    except (ValueError, AttributeError):
        return tests


def _rust_parts(source: bytes) -> tuple[bytes, bytes]:
    found = _RUST_TESTS.search(source)
    return (source[: found.start()], source[found.start() :]) if found else (source, b"")


def _package(code: str, tests: str) -> str:
    ours, theirs = (json.loads(text.removeprefix("\ufeff")) for text in (code, tests))
    mixed = {key: value for key, value in ours.items() if key not in _PACKAGE_KEYS}
    mixed |= {key: value for key, value in theirs.items() if key in _PACKAGE_KEYS}
    return code if mixed == ours else json.dumps(mixed, indent=2)


def _tables(name: str) -> Callable[[str, str], str]:
    is_test_table = re.compile(rf"\s*\[+\s*({_TEST_TABLES[name]})[.\]\s\"]").match

    def mix(code: str, tests: str) -> str:
        ours, theirs = (
            re.split(r"^(?=[ \t]*\[+[\w\" .:-]+\]+\s*(?:#.*)?$)", text, flags=re.M) for text in (code, tests)
        )
        wanted = [table.strip() for table in theirs if is_test_table(table)]
        mixed = "\n".join([*(table for table in ours if not is_test_table(table)), *wanted]) + "\n"
        if wanted == [table.strip() for table in ours if is_test_table(table)]:
            mixed = code
        # TOML can say the same thing with dotted keys in any table; then only the whole old file is safe.
        return mixed if name == "setup.cfg" or _test_values(mixed) == _test_values(tests) else tests

    return mix


def _test_values(text: str) -> list[Any]:
    values = tomllib.loads(text)
    tool, package = values.get("tool", {}), values.get("package", {})
    return [tool.get("pytest"), tool.get("coverage"), values.get("test"), package.get("autotests")]
