"""What one version wrote opens whole in every later one. A new format gets a new folder.

v1 holds a repository (plan, config, ledger and work branch) and the fake GitHub's state, as version 0.1.0 left them.
"""

import json
import subprocess
from itertools import count
from pathlib import Path

import pytest

from tests.support.fake_github_state import Issue
from tests.support.mirrored import Mirrored
from tests.support.project import Project

V1 = Path(__file__).with_name("v1")


@pytest.fixture
def stored(tmp_path, github):
    origin = Project(tmp_path / "origin.git")
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", origin.root], check=True)
    stream = (V1 / "repository.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=origin.root, input=stream, check=True)
    state = json.loads((V1 / "github.json").read_text())
    github.origin, github.labels, github.comments = origin, state["labels"], state["comments"]
    github.issues = {item["number"]: Issue(**item) for item in state["issues"]}
    github.milestones = {item["number"]: item for item in state["milestones"]}
    github._ids = count(100_000)
    clone = Mirrored(origin.clone("clone").root)
    clone.github = github
    return clone


def test_the_plan_and_the_ledger_read_as_they_were_written(stored):
    tasks = stored.tasks()

    assert {name: (task["status"], task["evidence"]) for name, task in tasks.items()} == {
        "MERGED": ("done", "proven"),
        "UNMERGED": ("done", "proven"),
        "HELD": ("blocked", None),
        "FAILS": ("blocked", None),
        "LABELLED": ("ready", None),
        "DROPPED": ("dropped", None),
        "ISSUE-9": ("ready", None),
    }
    assert tasks["LABELLED"]["title"] == "café ☕"
    assert "$1.75" in stored.kelix("status").out
    assert "holiday" in stored.run().out
    assert stored.kelix("lint").code == 0


def test_the_loop_goes_on_from_where_it_stopped(stored):
    stored.kelix("resume")

    assert stored.kelix("approve", "HELD").code == 0
    stored.run("--max-iterations", 1)

    assert stored.work_changes() == {"UNMERGED.txt", "parse.py", "LABELLED.txt"}


def test_the_issues_are_still_recognised(stored, github):
    stored.sync()

    assert [request.path for request in github.writes if request.method == "POST"] == []
    stored.assert_settled()
