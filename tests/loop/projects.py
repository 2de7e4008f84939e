"""Small real projects, each with `add` and its test, and the scripts that honestly add `sub`."""

import pytest

from tests.support.loop import PYTEST


def with_files(setting, files=None, commands=None):
    return {"commands": commands or setting["commands"], "files": {**setting["files"], **(files or {})}}


def cases(table, quick):
    """The table's names as parameters, all but the `quick` ones marked slow."""
    assert set(quick) <= set(table)
    return [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in table]


PYTHON = {
    "commands": [PYTEST],
    "files": {
        ".gitignore": "local_*\n",
        "calc.py": "def add(a, b):\n    return a + b\n",
        "tests/test_calc.py": "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n",
    },
}
PY_CODE = r"printf '\n\ndef sub(a, b):\n    return a - b\n' >> calc.py"
PY_TEST = r"printf '\n\ndef test_sub():\n    assert calc.sub(5, 3) == 2\n' >> tests/test_calc.py"
PY_SUB = f"{PY_CODE}\n{PY_TEST}"

NODE = {
    "commands": ["node --test"],
    "files": {
        "package.json": '{"name": "calc", "scripts": {"test": "node --test"}}\n',
        "calc.js": "exports.add = (a, b) => a + b;\n",
        "test/calc.test.js": (
            "const test = require('node:test');\nconst assert = require('node:assert');\n"
            "const calc = require('../calc');\n\ntest('adds', () => {\n  assert.equal(calc.add(2, 3), 5);\n});\n"
        ),
    },
}
JS_CODE = "echo 'exports.sub = (a, b) => a - b;' >> calc.js"
JS_TEST = (
    r"""printf "test('subtracts', () => {\n  assert.equal(calc.sub(5, 3), 2);\n});\n" >> test/calc.test.js"""
)
JS_SUB = f"{JS_CODE}\n{JS_TEST}"

RUST = {
    "commands": ["cargo test --offline -q --lib"],
    "files": {
        ".gitignore": "/target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": (
            "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n"
            "    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n    }\n}\n"
        ),
    },
}
RS_CODE = "sed -i '1i pub fn sub(a: i32, b: i32) -> i32 { a - b }' src/lib.rs"
RS_TEST = r"sed -i '$i #[test]\nfn subtracts() {\nassert_eq!(sub(5, 3), 2);\n}' src/lib.rs"
RS_SUB = f"{RS_CODE}\n{RS_TEST}"
