from __future__ import annotations

import argparse
import shlex

from kelix_action.app import init
from kelix_action.errors import OK, KelixError
from kelix_action.plan.settings import ADAPTERS
from kelix_action.system.agents import Agent
from kelix_action.system.files import DiskFiles, find_root
from kelix_action.system.git import Git, open_repository
from kelix_action.system.terminal import say, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", choices=ADAPTERS, help="the agent to use (default: one that is installed)")


def execute(args: argparse.Namespace) -> int:
    git = open_repository(find_root(args.path))
    seed = init.seed(git, args.agent)
    files = {init.GOAL: init.goal_template(), **seed.files}
    created = init.create(git, files)
    for path in files:
        say(f"{'created' if path in created else 'kept   '} {path}")
    describe(git, seed, list(files))
    if args.agent not in (None, seed.config.settings.agent.adapter):
        warn(f"note: to use {args.agent}, set `[agent] adapter` in {seed.config.path}, which init left alone")
    backlog = seed.config.settings.loop.plan_file
    say_steps(
        ("kelix doctor", "check the set-up; it calls no model"),
        (f"kelix plan --goal-file {init.GOAL}", f"draft tasks, once you have filled in {init.GOAL}"),
        ("", f"(or write them in {backlog})"),
        ("kelix promote TASK...", "make the tasks that you want ready"),
        ("kelix run", "have the agent do them, and verify each"),
    )
    return OK


def describe(git: Git, seed: init.Seed, files: list[str]) -> None:
    """What was found out about the project, and what the owner still has to supply."""
    settings = seed.config.settings
    if seed.checks:
        say(f"\nAgent:   {settings.agent.adapter}")
        say(f"Project: {', '.join(seed.checks.kinds) or 'not recognised'}")
        for label, commands in (("Set-up:", seed.checks.setup), ("Tests:", seed.checks.commands)):
            for command in commands:
                say(f"{label:<9}{command}")
        try:
            Agent(settings, DiskFiles(git.root), git.root).check()
        except KelixError as error:
            warn(f"note: {error}")
        if not seed.checks.commands:
            warn(f"note: no test command was found; set `[verify] commands` in {seed.config.path}")
    if hidden := init.ignored(git, files):
        warn(
            f"note: git ignores part of the plan; for GitHub to see it, run `git add -f {shlex.join(hidden)}`"
        )


def say_steps(*steps: tuple[str, str]) -> None:
    width = max(len(command) for command, _ in steps)
    say("\nNext:")
    for command, purpose in steps:
        say(f"  {command:<{width}}  {purpose}")
