"""The test cases of any language but Python, read by the patterns of its common frameworks."""

from __future__ import annotations

import re
from collections import Counter

from kelix_action.loop.cases import WHOLE_FILE, Case, calls_in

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
    r"^(?:process\.)?exit\W+0\b.*\s+\S|^//go:build\b|^#!\[cfg\((?!test\))",
    re.MULTILINE,
)
_ASSERTION = re.compile(
    r"\b(?:assert|Assert|XCTAssert|ASSERT_|EXPECT_)\w*(?:\.\w+)*!?\s*\(|\b(?:expect|REQUIRE|CHECK|verify)\s*[({]|"
    r"\b(?:t|require)\.(?:Error|Fatal|is|equal|Equal|deep|ok|true|True|throws|NoError)\w*\(|\.should\b|"
    r"^\s*(?:assert\w*|refute\w*|test|\[\[?|grep|diff|cmp|is|ok)\s|^exports\[`"
)
# What follows an assertion's opening bracket when it cannot fail.
_VACUOUS = re.compile(
    r"\s*(?:true|1|!false)\s*(?:,\s*[\"'][^\"']*[\"']\s*)?\)(?!\.)|.*\|\|\s*true\b|"
    r"\s*([\w\"'.]+)\s*(?:,|={2,3}|\)\.\w+\()\s*\1\s*\)|\s*true\)\.toBeTruthy"
)
_COMMENT = re.compile(r"^[ \t]*(?:/\*.*?(?:\*/|\Z)|(?://(?!go:)|#(?![\[!]))[^\n]*)", re.MULTILINE | re.DOTALL)
_EARLY_RETURN = re.compile(r"\{\s*return\s*;?\s*\n|\{\s*return\s*;")
# A row of a table of cases: in Go as gofmt lays it out, and under `each` as an array, object or template.
_GO_ROW = re.compile(r'\n(\t\t)(?:"[^"\n]*":\s*)?\{.*')
_GO_NO_ROWS = re.compile(r"(?:\[\][\w.]+|\})\{\s*\}")
_EACH_ROW = re.compile(r"\n([ \t]+)(?:[\[{]|\$\{).*")
_GO_TEST = re.compile(r"Test(?![a-z])")
_GO_ELSEWHERE = re.compile(
    r"(^|/)([_.]|testdata/)|_(aix|android|darwin|dragonfly|(free|net|open)bsd|illumos|ios|js|plan9|solaris|"
    r"wasip1|windows|zos|386|arm|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(_amd64|_arm64)?_test\.go$"
)
_GO_START_UP = re.compile(
    rb"^func (?:init\(\)|TestMain\((\w*)[^)]*\)) *\{((?:.*\}$)|(?s:.*?)^\})", re.MULTILINE
)


def silences_go_package(source: bytes) -> bool:
    """Whether a Go test file has its package pass whatever the tests would say."""
    return any(
        b"Exit(0)" in found[2] or (found[1] is not None and not re.search(rb"\b%s[.),]" % found[1], found[2]))
        for found in _GO_START_UP.finditer(source)
    )


def pattern_cases(path: str, source: str) -> dict[str, Case]:
    text = _COMMENT.sub("", source)
    starts = list(_START.finditer(text))
    # Attributes such as `#[ignore]` may stand on the line above.
    edges = [_with_attributes(text, start.start()) for start in starts]
    outside = text[: edges[0]] if edges else text
    cases = {WHOLE_FILE: Case(_assertions(outside), bool(_SKIP_OTHERS.search(text)), text=outside)}
    repeats: Counter[str] = Counter()
    for start, begin, end in zip(starts, edges, [*edges[1:], len(text)], strict=False):
        name, body = next(filter(None, start.groupdict().values()), "?"), text[begin:end]
        repeats[name] += 1
        name = f"{name} ({repeats[name]})" if repeats[name] > 1 else name
        is_cut_short = bool(_EARLY_RETURN.match(body, body.find("{")))
        assertions = [] if is_cut_short else _assertions(body)
        rows = _rows(path, start, body) if assertions else []
        cases[name] = Case(
            assertions + (rows or []),
            bool(_SKIP.search(body)),
            calls_in(text[start.end() : end].partition("{" if start["marked"] or start["named"] else ",")[2]),
            _own_text(start, end),
            collected=_is_collected(path, name),
            rows=None if rows is None else len(rows),
        )
    return cases


def _is_collected(path: str, name: str) -> bool:
    return not path.endswith(".go") or bool(_GO_TEST.match(name) and not _GO_ELSEWHERE.search(path))


def _rows(path: str, start: re.Match[str], body: str) -> list[str] | None:
    """Each counts as one more assertion. None if the table stands elsewhere."""
    if path.endswith(".go"):
        rows = list(_GO_ROW.finditer(body)) if " range " in body else []
        is_inline = bool(rows or " range " not in body or _GO_NO_ROWS.search(body))
    else:
        table = re.split(r"\n\s*(?:\]\)|`)\(", body, maxsplit=1) if start["table"] else []
        rows = list(_EACH_ROW.finditer(table[0])) if len(table) == 2 else []
        is_inline = len(table) != 1
    if not is_inline:
        return None
    return [row[0].strip() for row in rows if row[1] == rows[0][1]]


def _own_text(start: re.Match[str], end: int) -> str:
    """Up to the test's closing line, without what stands between it and the next test."""
    indent = len(start[0]) - len(start[0].lstrip())
    closing = re.compile(rf"^[ \t]{{0,{indent}}}(?:\}}|end\b)|\}}\);?$(?=\n\n|\Z)", re.MULTILINE)
    found = closing.search(start.string, start.end(), end)
    return " ".join(start.string[start.end() : found.start() if found else end].split())


def _with_attributes(text: str, position: int) -> int:
    above = text.rfind("\n", 0, max(position - 1, 0)) + 1
    return above if text[above:position].lstrip().startswith(("#[", "@")) else position


def _assertions(text: str) -> list[str]:
    statements = (part.strip() for line in text.split("\n") for part in line.split(";"))
    found = ((part, _ASSERTION.search(part)) for part in statements)
    return [part for part, opening in found if opening and not _VACUOUS.match(part, opening.end())]
