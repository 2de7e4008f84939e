"""What pick and land do with GitHub's API."""

import pytest

from tests.support.jobs import Workflow
from tests.support.loop import Loop, task


@pytest.fixture
def flow(project, github):
    flow = Workflow(Loop.of(project, [task("A"), task("B", status="proposed")]))
    github.origin = flow.origin
    return flow


def issue_of(github, name):
    return next(issue for issue in github.open_issues() if f"do {name}" in issue.title)


@pytest.mark.slow
def test_pick_takes_a_label_whose_event_was_dropped(flow, github):
    assert "pull request is" in flow.tick().summary
    github.later()
    github.label(issue_of(github, "B").number, "kelix:ready")
    assert flow.tick().outputs["done"] == '["B"]'
    assert "kelix:verified" in issue_of(github, "B").labels
    before = flow.refs(), len(github.writes)
    assert flow.tick() is None
    assert (flow.refs(), len(github.writes)) == before


@pytest.mark.slow
def test_a_stop_in_flight_keeps_the_patch_for_after_the_resume(flow, github):
    handed = flow.until_land()
    github.later()
    github.comment(issue_of(github, "A").number, "/kelix stop")
    assert flow.land(*handed).outputs["done"] == "[]"
    assert "paused" in flow.stage("pick").summary
    github.later()
    github.comment(issue_of(github, "A").number, "/kelix resume")
    assert flow.tick().outputs["done"] == '["A"]'
    assert flow.loop.calls() == ["A"]


@pytest.mark.slow
def test_with_the_api_down_land_still_records_and_pick_starts_nothing(flow, github):
    handed = flow.until_land()
    github.fail("GET", ".*", times=1000)
    assert flow.land(*handed).code == 1
    assert flow.origin.outcomes() == ["verified"]
    flow.push({".kelix/backlog.md": task("C")})
    picked = flow.stage("pick")
    assert (picked.code, picked.outputs) == (1, {})


@pytest.mark.slow
def test_a_pull_request_that_may_not_be_opened_names_the_setting_and_stops_no_work(flow, github):
    github.may_create_pulls = False
    flow.push({".kelix/backlog.md": task("A") + task("B")})
    for name in "AB":
        landed = flow.tick()
        assert landed.outputs["done"] == f'["{name}"]'
        assert landed.code and "Allow GitHub Actions to create" in landed.summary
