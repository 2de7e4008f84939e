"""Counting a file's test cases and real assertions, to notice tests that were removed, skipped or gutted.

Python is parsed. Other languages are read by the patterns of their common test frameworks.
"""

from __future__ import annotations

import ast
import builtins
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

WHOLE_FILE = ""  # the case that holds whatever stands outside any test

_START = re.compile(
    r"""^[ \t]*(?:
        [xf]?(?:it|test|specify|scenario|Deno\.test|t\.test|@test)(?:\.\w+)*
        [ \t]*\(?\s*(["'`])(?P<label>.*?)\1
      | (?:\#\[(?:[\w:]+::)?(?:test|rstest)\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test\w*)\b)
        [^{]{0,400}?\b(?:fn|fun|func|void|Task)\s+`?(?P<marked>\w+)
      | (?:public\s+)?(?:func|def|function)\s+(?P<named>[Tt]est\w*)
      | (?:it|test)\.(?P<table>each)\b
      | TEST(?:_[FP]|_CASE)?\((?P<macro>[^)\n]*)\)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_SKIP = re.compile(
    r"\.(?:skip|todo|failing)\b|^[ \t]*x(?:it|test|describe)\b|\b(?:skip|todo)\s*:\s*(?!false)|#\[ignore|"
    r"#\[cfg\((?:any\(\)|false)|\.Skip(?:f|Now)?\(|@(?:Disabled|Ignore)\b|\bSkip\s*=|"
    r"^[ \t]*(?:skip|pending)\b|markTestSkipped|GTEST_SKIP|DISABLED_|XCTSkip",
    re.MULTILINE,
)
_SKIP_OTHERS = re.compile(
    r"\b(?:it|test|describe)\.only\b|\b(?:describe|suite)\.skip\b|\b[xf]describe\b|^[ \t]*fit\b|"
    r"^(?:process\.)?exit\W+0\b.*\s+\S|^//go:build ignore",
    re.MULTILINE,
)
_ASSERTION = re.compile(
    r"\b(?:assert|Assert|XCTAssert|ASSERT_|EXPECT_)\w*(?:\.\w+)*!?\s*\(|\b(?:expect|REQUIRE|CHECK|verify)\s*[({]|"
    r"\b(?:t|require)\.(?:Error|Fatal|is|equal|Equal|deep|ok|true|True|throws|NoError)\w*\(|\.should\b|"
    r"^\s*(?:assert\w*|refute\w*|test|\[\[?|grep|diff|cmp|is|ok)\s"
)
# What follows an assertion's opening bracket when it cannot fail.
_VACUOUS = re.compile(
    r"\s*(?:true|1|!false)\s*(?:,\s*[\"'][^\"']*[\"']\s*)?\)(?!\.)|.*\|\|\s*true\b|"
    r"\s*([\w\"'.]+)\s*(?:,|={2,3}|\)\.\w+\()\s*\1\s*\)|\s*true\)\.toBeTruthy"
)
_COMMENT = re.compile(r"^[ \t]*(?:/\*.*?(?:\*/|\Z)|(?://(?!go:)|#(?![\[!]))[^\n]*)", re.MULTILINE | re.DOTALL)
_EARLY_RETURN = re.compile(r"\{\s*return\s*;?\s*\n|\{\s*return\s*;")
_CALL = re.compile(r"\b([A-Za-z_]\w*)\(")
_FRAMEWORK = re.compile(
    r"assert\w*|expect|to[A-Z]\w*|\w*[eE]qual|raises|throws|approx|test\w*|it|ok|describe|function|if|"
    r"Test\w*|Errorf?|Fatalf?|parametrize",
)
_BUILT_IN = frozenset(dir(builtins))
_LOOKS_AT_SOMETHING = re.compile(r"\b(?!self\.|assert\.|t\.)[A-Za-z_]\w*\.\w|\bimport\b")
_PYTHON_SKIP = re.compile(
    r"(?:^|\b(?:pytest|mark|unittest|self)\.)"
    r"(?:skip(?:if|If|Unless|Test)?|xfail|expectedFailure|importorskip)\b(?! =)|\bSkipTest\b|__test__ = False"
)
_PYTHON_ASSERTS = re.compile(r"(?:^|[._])(?:assert\w*|raises|warns|fail|check_\w+)$")


@dataclass(slots=True)
class Case:
    assertions: list[str] = field(default_factory=list)
    skipped: bool = False
    calls: frozenset[str] = frozenset()
    text: str = ""  # its body
    collected: bool = True  # False in a file or class that a test runner would not pick up

    @property
    def is_hollow(self) -> bool:
        """It is always skipped, or it looks at nothing."""
        if self.skipped:
            return not re.search(r"if|unless|importorskip", self.text, re.IGNORECASE)
        return not (self.assertions or self.calls or _LOOKS_AT_SOMETHING.search(self.text))


Cases = dict[str, dict[str, Case]]  # by file and name


def cases_in(path: str, data: bytes) -> dict[str, Case]:
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return _python_cases(ast.parse(data))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            # The project may use a newer Python than ours.
            pass
    return _pattern_cases(_COMMENT.sub("", data.decode(errors="replace")))


def weakening(old: Cases, new: Cases) -> str:
    """How the tests lost strength; "" if they did not. Moving, renaming, splitting and merging lose none."""
    arrivals = [
        (name, case)
        for path, cases in new.items()
        for name, case in cases.items()
        if name not in old.get(path, {})
    ]
    for path, cases in old.items():
        lost, calls = _lost_from(cases, new.get(path, {}))
        for name, before in cases.items():
            if name and before.assertions and lost.isdisjoint(before.assertions) and before.calls <= calls:
                continue
            after = new.get(path, {}).get(name) or _successor(name, before, arrivals)
            label = f"{name} in {path}" if name else path
            if after is None and (name or before.assertions):
                return f"removes {label}"
            if after and (after.skipped > before.skipped or after.collected < before.collected):
                return f"skips {label}"
            if after and len(after.assertions) < len(before.assertions):
                return f"leaves {label} with fewer real assertions"
    return ""


def _lost_from(old: dict[str, Case], new: dict[str, Case]) -> tuple[set[str], set[str]]:
    """The assertions that a file's running tests no longer make, and what those tests call now."""
    running = [case for name, case in new.items() if name and case.collected and not case.skipped]
    lost = Counter(text for name, case in old.items() if name for text in case.assertions)
    lost -= Counter(text for case in running for text in case.assertions)
    return set(lost), {name for case in running for name in case.calls}


def _successor(name: str, before: Case, arrivals: list[tuple[str, Case]]) -> Case | None:
    same_name = [pair for pair in arrivals if pair[0] == name]
    others = [pair for pair in arrivals if pair[0] and name]
    subject = before.calls - _BUILT_IN
    # When a function is renamed, so is its test, and all else in that test stays.
    found = (
        same_name
        or [pair for pair in others if subject <= pair[1].calls]
        or [pair for pair in others if _CALL.sub("(", pair[1].text) == _CALL.sub("(", before.text)]
    )
    if not found:
        return None
    best = max(found, key=lambda pair: (pair[1].assertions == before.assertions, len(pair[1].assertions)))
    arrivals.remove(best)
    return best[1]


def subject_of(text: str) -> frozenset[str]:
    """The functions that a test calls, apart from its framework's and the language's."""
    return _calls(text) - _BUILT_IN


def _calls(text: str) -> frozenset[str]:
    return frozenset(name for name in _CALL.findall(text) if not _FRAMEWORK.fullmatch(name))


def _pattern_cases(text: str) -> dict[str, Case]:
    starts = list(_START.finditer(text))
    # Attributes such as `#[ignore]` may stand on the line above.
    edges = [_with_attributes(text, start.start()) for start in starts]
    outside = text[: edges[0]] if edges else text
    cases = {WHOLE_FILE: Case(_pattern_assertions(outside), bool(_SKIP_OTHERS.search(text)), text=outside)}
    repeats: Counter[str] = Counter()
    for start, begin, end in zip(starts, edges, [*edges[1:], len(text)], strict=False):
        name, body = next(filter(None, start.groupdict().values()), "?"), text[begin:end]
        repeats[name] += 1
        name = f"{name} ({repeats[name]})" if repeats[name] > 1 else name
        is_cut_short = bool(_EARLY_RETURN.match(body, body.find("{")))
        cases[name] = Case(
            [] if is_cut_short else _pattern_assertions(body),
            bool(_SKIP.search(body)),
            _calls(text[start.end() : end].partition("{" if start["marked"] or start["named"] else ",")[2]),
            _own_text(start, end),
        )
    return cases


def _own_text(start: re.Match[str], end: int) -> str:
    """Up to the test's closing line, without what stands between it and the next test."""
    indent = len(start[0]) - len(start[0].lstrip())
    closing = re.compile(rf"^[ \t]{{0,{indent}}}(?:\}}|end\b)|\}}\);?$(?=\n\n|\Z)", re.MULTILINE)
    found = closing.search(start.string, start.end(), end)
    return " ".join(start.string[start.end() : found.start() if found else end].split())


def _with_attributes(text: str, position: int) -> int:
    above = text.rfind("\n", 0, max(position - 1, 0)) + 1
    return above if text[above:position].lstrip().startswith(("#[", "@")) else position


def _pattern_assertions(text: str) -> list[str]:
    statements = (part.strip() for line in text.split("\n") for part in line.split(";"))
    found = ((part, _ASSERTION.search(part)) for part in statements)
    return [part for part, opening in found if opening and not _VACUOUS.match(part, opening.end())]


def _python_cases(module: ast.Module) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    outside = _collect(module.body, "", False, cases)
    marks = [node for node in outside if not isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)]
    assertions = list(_python_assertions(outside))
    cases[WHOLE_FILE] = Case(assertions, _mentions_skip(marks), text="\n".join(assertions))
    return cases


def _collect(body: list[ast.stmt], prefix: str, skipped: bool, cases: dict[str, Case]) -> list[ast.stmt]:
    """Adds the tests, a later one replacing an earlier of its name, and returns the other statements."""
    rest: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.ClassDef):
            marks = [*node.decorator_list, *(item for item in node.body if isinstance(item, ast.Assign))]
            for name in [name for name in cases if name.startswith(f"{prefix}{node.name}.")]:
                del cases[name]
            rest += _collect(node.body, f"{prefix}{node.name}.", skipped or _mentions_skip(marks), cases)
            for name in [name for name in cases if name.startswith(f"{prefix}{node.name}.")]:
                cases[name].collected &= _is_collected(node, cases[name], body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            calls = [item.func for part in node.body for item in ast.walk(part) if isinstance(item, ast.Call)]
            cases[prefix + node.name] = Case(
                list(_python_assertions(node.body)) * _parameter_count(node.decorator_list),
                skipped or _mentions_skip([*node.decorator_list, *calls]),
                _calls("\n".join(map(ast.unparse, node.body))),
                "\n".join(map(ast.unparse, [*node.decorator_list, *node.body])),
            )
        else:
            for target in node.targets if isinstance(node, ast.Assign | ast.Delete) else []:
                cases.pop(prefix + ast.unparse(target), None)
            rest.append(node)
    return rest


def _is_collected(holder: ast.ClassDef, case: Case, siblings: list[ast.stmt]) -> bool:
    bases = (base for node in siblings if isinstance(node, ast.ClassDef) for base in node.bases)
    suits_pytest = holder.name.startswith("Test") and not re.search(r"\bself\.assert[A-Z]", case.text)
    return bool(holder.bases) or suits_pytest or holder.name in map(ast.unparse, bases)


def _mentions_skip(nodes: Iterable[ast.AST]) -> bool:
    return any(_PYTHON_SKIP.search(re.sub(r"'[^']*'", "", ast.unparse(node))) for node in nodes)


def _parameter_count(decorators: list[ast.expr]) -> int:
    tables = [item.args[1] for item in decorators if isinstance(item, ast.Call) and len(item.args) > 1]
    return sum(len(table.elts) for table in tables if isinstance(table, ast.List | ast.Tuple)) or 1


def _python_assertions(body: list[ast.stmt]) -> Iterator[str]:
    """Those that can run, can fail, and are not caught."""
    for node in body:
        if isinstance(node, ast.Return):
            return
        if isinstance(node, ast.Assert):
            yield from [] if _cannot_fail(node.test) else [ast.unparse(node.test)]
        calls = [item.context_expr for item in node.items] if isinstance(node, ast.With) else []
        for call in [node.value] if isinstance(node, ast.Expr) else calls:
            if isinstance(call, ast.Call) and _PYTHON_ASSERTS.search(ast.unparse(call.func)):
                is_vacuous = call.args and all(isinstance(item, ast.Constant) for item in call.args)
                is_mock = "call" in ast.unparse(call.func) or "fail" in ast.unparse(call.func)
                yield from [] if is_vacuous and not is_mock else [ast.unparse(call)]
        for block in _live_blocks(node):
            yield from _python_assertions(block)


def _live_blocks(node: ast.stmt) -> list[list[ast.stmt]]:
    blocks = {name: getattr(node, name, []) for name in ("body", "orelse", "finalbody")}
    if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
        del blocks["orelse" if node.test.value else "body"]
    handlers = node.handlers if isinstance(node, ast.Try) else []
    caught = [ast.unparse(handler.type) if handler.type else "Exception" for handler in handlers]
    if any(re.search(r"\b(AssertionError|(Base)?Exception)\b", name) for name in caught):
        del blocks["body"]
    cases = [case.body for case in node.cases] if isinstance(node, ast.Match) else []
    return [*blocks.values(), *cases, *(handler.body for handler in handlers)]


def _cannot_fail(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return any(map(_cannot_fail, test.values))
    if isinstance(test, ast.Compare) and ast.dump(test.left) == ast.dump(test.comparators[0]):
        return True
    return isinstance(test, ast.Tuple) or not any(isinstance(node, ast.Name) for node in ast.walk(test))
