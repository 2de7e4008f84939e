"""JSON on standard output."""

from __future__ import annotations

import sys


def print_json(value: object) -> None:
    """Indented for a person, and on one line, which is several times as fast, for a program."""
    import json

    text = json.dumps(value, indent=2 if sys.stdout.isatty() else None)
    # The Actions runner obeys `##[name]` anywhere in a log line, even inside a JSON string.
    print(text.replace("##[", "#\\u0023["))
