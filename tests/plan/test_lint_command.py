import subprocess
import sys

import pytest

from tests.plan.helpers import task
from tests.support.project import Project

BACKLOG, ROADMAP = ".kelix/backlog.md", ".kelix/roadmap.md"
BAD = "# Backlog\n" + task("T1", "status: redy")


def test_a_clean_plan_needs_no_git_and_is_found_from_a_subfolder(tmp_path):
    Project(tmp_path).write({BACKLOG: task("T1"), "src/a.py": ""})
    result = Project(tmp_path / "src").kelix("lint")
    assert (result.code, result.out, result.err) == (0, "No findings in 1 task.\n", "")


def test_text_shows_the_source_line_and_the_fix_on_standard_error(project):
    result = project.write({BACKLOG: BAD}).kelix("lint")
    assert (result.code, result.out) == (1, "")
    assert result.err == (
        '.kelix/backlog.md:2: error: there is no status "redy" [unknown_status]\n'
        "  2 | - [ ] T1: do it | status: redy\n"
        '  fix: did you mean "ready"?\n'
        "1 error in 1 task.\n"
    )


def test_warnings_exit_0(project):
    result = project.write({BACKLOG: task("T1", "status: blocked")}).kelix("lint")
    assert (result.code, "missing_diagnosis" in result.err) == (0, True)


def test_every_format_has_the_same_finding(project, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    project.write({"kelix.toml": "[loop]\nplan_file = 'my plan, v2.md'", "my plan, v2.md": BAD})
    as_json, sarif, commands = (
        project.kelix("lint", "--format", name) for name in ("json", "sarif", "github")
    )
    assert (as_json.code, sarif.code, commands.code) == (1, 1, 1)
    message, fix = 'there is no status "redy"', 'did you mean "ready"?'
    place = {"file": "my plan, v2.md", "line": 2, "task": "T1"}
    assert as_json.json() == {
        "findings": [{"rule": "unknown_status", "severity": "error", **place, "message": message, "fix": fix}]
    }
    (result,) = sarif.json()["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("unknown_status", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20plan%2C%20v2.md"},
        "region": {"startLine": 2},
    }
    assert (
        commands.out == f"::error file=my plan%2C v2.md,line=2,title=unknown_status::{message}%0AFix: {fix}\n"
    )
    assert message in (tmp_path / "summary").read_text()


@pytest.mark.parametrize("name", ["text", "json", "sarif", "github"])
def test_no_format_prints_a_plans_workflow_command(project, name):
    result = project.write({BACKLOG: task("T1", "status: ##[error]x \x1b[2J")}).kelix(
        "lint", "--format", name
    )
    assert "error" in result.text and "##[" not in result.text and "\x1b" not in result.text


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        ({}, 1, "no backlog at .kelix/backlog.md; run `kelix init`"),
        ({BACKLOG: BAD.encode("utf-16")}, 2, "not UTF-8 text; save the file as UTF-8"),
        ({BACKLOG: b"\n" * (32 * 2**20 + 1)}, 2, "limit of 32 MiB"),
    ],
    ids=["missing", "utf-16", "too large"],
)
@pytest.mark.parametrize("verb", ["lint", "status"])
def test_a_backlog_that_cannot_be_read_is_one_line(project, verb, files, code, words):
    result = project.write(files).kelix(verb)
    assert (result.code, result.text.count("\n")) == (code if verb == "lint" else 2, 1)
    assert words in result.err


def test_the_fleet_file_and_sub_plans_are_checked(project):
    backlog = "- [ ] T1: a\n  plan: docs/plan_1.md\n- [ ] T2: b\n  plan: docs/plan_2.md\n"
    project.write({BACKLOG: backlog, "docs/plan_1.md": "# a", ".kelix/fleet.toml": "[flet]"})
    findings = project.kelix("lint", "--format", "json").json()["findings"]
    assert [(found["rule"], found["task"]) for found in findings] == [
        ("invalid_note", "T2"),
        ("unknown_setting", None),
    ]


def test_the_plan_diff_starts_where_the_branch_left_its_base(project):
    roadmap = "### Phase P1 — a\n- REQ-1: b\n- REQ-2: c\n"
    before = task("A", "status: proposed") + task("B", "status: ready | req: REQ-2") + task("C", "req: REQ-1")
    project.commit({BACKLOG: before + task("D"), ROADMAP: roadmap}).git("branch", "feature")
    project.commit({BACKLOG: before + task("D") + task("ON-MAIN")}).git("switch", "-q", "feature")
    after = task("A") + task("B", "status: done | req: REQ-2") + task("D", details="other.py") + task("E")
    project.write({BACKLOG: after})
    diff = project.kelix("lint", "--base", "main", "--format", "json").json()["diff"]
    assert {kind: [change["id"] for change in changes] for kind, changes in diff.items()} == {
        "added": ["E"],
        "promoted": ["A"],
        "withdrawn": [],
        "edited": ["D"],
        "finished": ["B"],
        "removed": ["C"],
        "coverage_lost": ["REQ-1"],
        "issues_opened": ["E"],
        "issues_closed": ["B", "C"],
    }
    closed = "Issues that merging would close (2):\n  B: do it (completed)\n  C: do it (not planned)\n"
    assert project.kelix("lint", "--base", "main").out.endswith(closed)


def test_an_unknown_base_is_one_line(project):
    result = project.commit({BACKLOG: task("T1")}).kelix("lint", "--base", "nowhere")
    assert (result.code, result.text.count("\n"), "not a commit" in result.err) == (2, 1, True)


@pytest.mark.parametrize("verb", ["lint", "status"])
def test_no_heavy_library_is_imported(project, verb):
    project.commit({BACKLOG: task("T1")})
    command = [sys.executable, "-X", "importtime", "-m", "kelix_action", verb]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "tomllib" in imported
    assert not imported & {"github", "requests", "jinja2", "yaml", "rich"}
