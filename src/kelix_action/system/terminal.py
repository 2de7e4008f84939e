"""Printing in which users' and agents' text stays text, on a terminal and in a workflow's log."""

from __future__ import annotations

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# The Actions runner obeys `::name` at the start of a line and `##[name]` anywhere in it.
_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text)


def without_controls(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def inert(text: str) -> str:
    """`text` without escape sequences or workflow commands."""
    visible = without_controls(text.replace("\r\n", "\n"))
    return _COMMAND.sub(lambda match: match[0] + " ", visible)


def say(text: str = "") -> None:
    print(inert(text), flush=True)


def warn(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)
