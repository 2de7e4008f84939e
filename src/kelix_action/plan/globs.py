"""The path patterns of `files:`, `test_paths` and `setup_inputs`.

`*` and `?` stay within a folder and `**` crosses folders. A pattern with a wildcard and no slash
matches at any depth, and a folder matches everything in it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"\*\*/|\*\*|\*|\?|[^*?]+")


def matches(path: str, globs: Iterable[str]) -> bool:
    return bool(_compile(tuple(globs)).fullmatch(path))


def overlap(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether some path may match both lists. When in doubt, it may."""
    others = [normalise(glob) for glob in second]
    return any(_meet(normalise(glob), other) for glob in first for other in others)


def normalise(glob: str) -> str:
    glob = re.sub(r"\*{3,}", "**", glob.replace("\\", "/"))
    if "/" not in glob and _is_wild(glob):
        return f"**/{glob}"
    return re.sub(r"^(\./|/)+|/+$", "", glob).removesuffix("/.") if glob not in (".", "./") else "**"


@lru_cache(maxsize=256)
def _compile(globs: tuple[str, ...]) -> re.Pattern[str]:
    translated = (
        "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in _PIECE.findall(normalise(glob)))
        + ("(?:/.*)?" if _may_be_folder(glob) else "")
        for glob in globs
    )
    return re.compile("|".join(translated) or "(?!)", re.DOTALL)


def _is_wild(glob: str) -> bool:
    return "*" in glob or "?" in glob


def _may_be_folder(glob: str) -> bool:
    name = glob.rsplit("/", 1)[-1]
    return not (_is_wild(name) and "." in name)


def _meet(first: str, second: str) -> bool:
    if _is_wild(first) and not _is_wild(second):
        first, second = second, first
    if not _is_wild(second):
        return matches(first, [second]) or matches(second, [first])
    head, *_, tail = re.split(r"[*?]+", second)
    if not _is_wild(first):
        is_folder = "." not in first.rsplit("/", 1)[-1]
        return matches(first, [second]) or (is_folder and _one_starts_other(f"{first}/", head))
    other_head, *_, other_tail = re.split(r"[*?]+", first)
    return _one_starts_other(head, other_head) and _one_starts_other(tail[::-1], other_tail[::-1])


def _one_starts_other(first: str, second: str) -> bool:
    return first.startswith(second) or second.startswith(first)
