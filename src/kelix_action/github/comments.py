"""Reading `/kelix` commands from a repository's comments."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from kelix_action.github import markers
from kelix_action.github.client import Client
from kelix_action.github.memory import Memory
from kelix_action.github.model import Json, login_of
from kelix_action.github.people import People, is_bot
from kelix_action.github.signals import Signal

MAX_COMMANDS_IN_A_COMMENT = 10

_COMMAND = re.compile(r"^ {0,3}/kelix(?![^\s:])[: \t]*(\S*)", re.MULTILINE | re.IGNORECASE)
_QUOTED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)


@dataclass(slots=True)
class Comments:
    commands: list[Signal] = field(default_factory=list)
    newest: str = ""
    pages: int = 0


def read_comments(client: Client, people: People, memory: Memory, consumed: Container[str]) -> Comments:
    """Newest first, to the end of the page that reaches what was read before. A first sync reads one page."""
    found = Comments()
    for batch in client.batches("issues/comments", sort="updated", direction="desc"):
        found.pages += 1
        times = [comment["updated_at"] for comment in batch]
        found.newest = max([found.newest, *times])
        for comment in batch:
            found.commands += _signals(comment, people, consumed)
        if not memory.synced_at or min(times, default="") < memory.comments_read:
            break
    return found


def commands_in(body: str) -> list[tuple[str, str]]:
    """Each verb with the text up to the next. A command begins a line, outside quotes and code."""
    if markers.leads(body):
        return []
    text = body.replace("\r\n", "\n")
    masked = _QUOTED.sub(lambda quoted: "\0" * len(quoted[0]), text)
    starts = list(_COMMAND.finditer(masked))
    ends = [match.start() for match in starts[1:]] + [len(text)] * bool(starts)
    return [
        (f"/{match[1].lower().rstrip('.!')}", text[match.end() : end].rstrip().lstrip(" \t"))
        for match, end in zip(starts, ends, strict=True)
    ]


def _signals(comment: Json, people: People, consumed: Container[str]) -> Iterator[Signal]:
    by, number = login_of(comment.get("user")), int(comment["issue_url"].rpartition("/")[2])
    commands = [] if is_bot(by) else commands_in(comment.get("body") or "")
    for index, (verb, text) in enumerate(commands[:MAX_COMMANDS_IN_A_COMMENT]):
        if (key := f"comment:{comment['id']}:{index}") not in consumed:
            at = comment["updated_at"]
            yield Signal(key, verb, by, at, number, people.may_write(by), text=text, event=comment["id"])
