"""The test cases of a Python file, from its syntax tree."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Iterator

from kelix_action.loop.cases import WHOLE_FILE, Case, calls_in

_SKIP = re.compile(
    r"(?:^|\b(?:pytest|mark|unittest|self)\.)"
    r"(?:skip(?:if|If|Unless|Test)?|xfail|expectedFailure|importorskip)\b(?! =)|\bSkipTest\b|__test__ = False"
)
_HOOK = re.compile(r"(?i)set_?up|tear_?down|runTest|__")  # the runner calls these
_ASSERTS = re.compile(r"(?:^|[._])(?:assert\w*|raises|warns|fail|check_\w+)$")


def python_cases(path: str, module: ast.Module) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    outside = _collect(module.body, "", False, cases)
    marks = [node for node in outside if not isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)]
    if path.rpartition("/")[2].startswith("test_"):
        # Other files use a helper module's functions, but hardly a test file's.
        used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(module)}
        outside = [node for node in outside if not _is_unused(node, used)]
    assertions = list(_assertions(outside))
    cases[WHOLE_FILE] = Case(assertions, _mentions_skip(marks), text="\n".join(assertions))
    return cases


def _is_unused(node: ast.stmt, used: Container[str | None]) -> bool:
    is_plain = isinstance(node, ast.FunctionDef) and not node.decorator_list
    return is_plain and (name := getattr(node, "name", "")) not in used and not _HOOK.match(name)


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
                list(_assertions(node.body)) * _parameter_count(node.decorator_list),
                skipped or _mentions_skip([*node.decorator_list, *calls]),
                calls_in("\n".join(map(ast.unparse, node.body))),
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
    return any(_SKIP.search(re.sub(r"'[^']*'", "", ast.unparse(node))) for node in nodes)


def _parameter_count(decorators: list[ast.expr]) -> int:
    tables = [item.args[1] for item in decorators if isinstance(item, ast.Call) and len(item.args) > 1]
    return sum(len(table.elts) for table in tables if isinstance(table, ast.List | ast.Tuple)) or 1


def _assertions(body: list[ast.stmt]) -> Iterator[str]:
    """Those that can run, can fail, and are not caught."""
    for node in body:
        if isinstance(node, ast.Return):
            return
        if isinstance(node, ast.Assert):
            yield from [] if _cannot_fail(node.test) else [ast.unparse(node.test)]
        calls = [item.context_expr for item in node.items] if isinstance(node, ast.With) else []
        for call in [node.value] if isinstance(node, ast.Expr) else calls:
            if isinstance(call, ast.Call) and _ASSERTS.search(ast.unparse(call.func)):
                is_vacuous = call.args and all(isinstance(item, ast.Constant) for item in call.args)
                is_mock = "call" in ast.unparse(call.func) or "fail" in ast.unparse(call.func)
                yield from [] if is_vacuous and not is_mock else [ast.unparse(call)]
        for block in _live_blocks(node):
            yield from _assertions(block)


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
