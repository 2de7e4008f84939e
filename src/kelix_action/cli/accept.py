from __future__ import annotations

import argparse

from kelix_action.app.accept import accept
from kelix_action.cli.shared import open_store
from kelix_action.errors import OK
from kelix_action.system.terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def execute(args: argparse.Namespace) -> int:
    taken = accept(open_store(args))
    if taken is None:
        say("Nothing to accept: your branch has all the work.")
    else:
        say(f"Accepted {', '.join(receipt['task'] for receipt in taken) or 'the state of the plan'}.")
    return OK
