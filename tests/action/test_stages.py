"""`kelix stage`, with every job in a fresh clone."""

import json
import subprocess
import time

import pytest

from tests.support.jobs import Workflow, fleet
from tests.support.loop import WRITES_ITS_FILE, Loop, task


def workflow(project, tasks=("A",), *args, **options):
    return Workflow(Loop.of(project, [task(name) for name in tasks], *args, **options))


def test_a_tick_lands_one_task_and_an_idle_one_pushes_nothing(project):
    flow = workflow(project)
    landed = flow.tick()
    assert (landed.code, landed.outputs["done"]) == (0, '["A"]')
    assert "A done, proven" in landed.summary
    assert flow.origin.on_work("A.txt") == "A"
    assert "done: 1" in flow.origin.on_work(".kelix/STATE.md")
    before = flow.refs()
    idle = flow.stage("pick")
    assert idle.outputs == {"claims": "[]"}
    assert "every task is finished" in idle.summary
    assert flow.refs() == before


@pytest.mark.slow
def test_a_fleet_takes_a_wave_a_tick_and_the_next_wave_sees_its_code(project):
    tasks = [task("A"), task("B"), task("C", fields="deps: A,B")]
    agent = f"[ $KELIX_TASK != C ] || cat A.txt B.txt > $SIDE/seen\n{WRITES_ITS_FILE}"
    flow = Workflow(Loop.of(project, tasks, agent, files=fleet(3)))
    assert [flow.tick().outputs["done"] for _ in range(2)] == ['["A", "B"]', '["C"]']
    assert (flow.loop.side / "seen").read_text() == "A\nB\n"


@pytest.mark.slow
def test_patches_that_are_green_alone_and_red_together_never_both_land(project):
    flow = workflow(project, "AB", commands=["! test -f A.txt -a -f B.txt"], files=fleet(2))
    landed = flow.tick()
    assert (landed.code, flow.origin.outcomes()) == (1, ["verified", "failed"])
    assert flow.origin.work_changes() == {"A.txt"}


@pytest.mark.slow
def test_nor_do_they_from_two_runs_that_overlap(project):
    flow = workflow(project, "AB", commands=["! test -f A.txt -a -f B.txt"])
    first, second = flow.until_land(), flow.until_land()
    flow.land(*first)
    flow.land(*second)
    flow.tick()
    assert flow.origin.outcomes() == ["verified", "deferred", "failed"]
    assert flow.origin.work_changes() == {"A.txt"}
    assert flow.loop.calls() == ["A", "B"]


@pytest.mark.parametrize(
    ("tasks", "limits", "calls"),
    [
        ("A", {}, "AAA"),
        ("ABCD", {}, "AAABB"),
        ("ABCD", {"max_iterations_per_day": 4}, "AAAB"),
    ],
)
@pytest.mark.slow
def test_ten_failing_ticks_stay_within_the_limits(project, tasks, limits, calls):
    flow = workflow(project, tasks, "exit 1", loop=limits)
    for tick in range(10):
        if tick != 1:
            flow.tick()
            continue
        # This job dies after its agent was paid, and leaves nothing.
        (claim,) = flow.pick()
        flow.attempt(claim)
        for file in flow.results.glob(f"{claim}.*"):
            file.unlink()
        assert "ended without a result" in flow.land([claim]).summary
    assert "".join(flow.loop.calls()) == calls
    assert "status: blocked" in flow.origin.on_work(".kelix/backlog.md")


@pytest.mark.slow
def test_a_run_that_dies_whole_counts_once_its_claim_expires(project, monkeypatch):
    flow = workflow(project)
    claims, verdicts = flow.until_land()
    assert flow.pick() == []
    later = time.time() + 24 * 3600
    monkeypatch.setattr("time.time", lambda: later)
    assert "already closed as failed" in flow.land(claims, verdicts).summary
    assert flow.origin.outcomes() == ["failed"]
    assert flow.origin.work_changes() == set()


@pytest.mark.slow
def test_running_old_jobs_again_calls_no_agent_and_lands_nothing_twice(project):
    flow = workflow(project)
    claims, verdicts = flow.until_land()
    kept, flow.results, flow.run_attempt = flow.results, flow.loop.side / "another-runner", 2
    assert "has had its turn" in flow.attempt(claims[0]).summary
    assert not flow.results.exists()
    flow.results = kept
    assert flow.land(claims, verdicts).outputs["done"] == '["A"]'
    before = flow.refs()
    for job in (flow.attempt(claims[0]), flow.verify(claims), flow.land(claims, verdicts)):
        assert (job.code, "already closed as verified" in job.summary) == (0, True)
    assert (flow.refs(), flow.loop.calls()) == (before, ["A"])


@pytest.mark.slow
def test_sixteen_racing_pickers_never_share_a_task(project):
    flow = workflow(project, [f"T{number}" for number in range(12)])
    clones = [flow.checkout() for _ in range(16)]
    pickers = [
        clone.spawn(
            "stage", "pick", env=flow.variables(clone), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        for clone in clones
    ]
    said = [picker.communicate()[0] for picker in pickers]
    assert [picker.returncode for picker in pickers] == [0] * 16, said
    outputs = [clone.root.with_suffix(".output").read_text().removeprefix("claims=") for clone in clones]
    claims = [claim for output in outputs for claim in json.loads(output)]
    starts = {item["id"]: item["task"] for item in flow.origin.ledger() if item["type"] == "start"}
    assert sorted(claims) == sorted(starts)
    assert len(set(starts.values())) == len(claims) == 12


@pytest.mark.slow
def test_later_jobs_see_the_plan_that_pick_saw_although_the_checkout_is_older(project):
    flow = workflow(project, [])
    queued_at = flow.loop.git("rev-parse", "HEAD")
    flow.push({".kelix/backlog.md": task("NEW")})

    def checkout():
        clone = flow.checkout()
        clone.git("update-ref", "refs/remotes/origin/main", queued_at)
        clone.git("reset", "-q", "--hard", queued_at)
        return clone

    claims = flow.pick()
    flow.attempt(claims[0], clone=checkout())
    verdicts = flow.verify(claims, clone=checkout()).outputs["verdicts"]
    assert flow.land(claims, verdicts, clone=checkout()).outputs["done"] == '["NEW"]'


@pytest.mark.slow
def test_an_agent_that_is_not_installed_costs_the_task_no_attempt(project):
    flow = workflow(project, agent_config={"command": "no-such-agent"})
    landed = flow.tick()
    assert landed.code == 2
    assert "`no-such-agent` was not found" in landed.summary
    assert flow.origin.outcomes() == ["aborted"]


@pytest.mark.slow
def test_transcripts_and_results_hold_no_key_and_output_issues_no_command(project):
    key = "made-up-key-4f9a71c2d8"
    noise = 'echo "$MODEL_KEY"; echo "::error::forged"; echo "x ##[warning]forged"; exit 1'
    flow = workflow(project, "A", noise, agent_config={"env": ["MODEL_KEY"]})
    claims = flow.pick()
    jobs = [flow.attempt(claims[0], env={"MODEL_KEY": key}), flow.verify(claims)]
    jobs.append(flow.land(claims, jobs[1].outputs["verdicts"]))
    (transcript,) = jobs[0].clone.root.glob(".kelix/runs/github-1-1/*-agent.log")
    assert "[REDACTED]" in transcript.read_text()
    kept = [file.read_text() for file in (transcript, *flow.results.iterdir())]
    assert key not in "".join([*kept, *(job.text + job.summary for job in jobs), str(flow.origin.ledger())])
    log = "\n".join(job.text for job in jobs)
    assert "forged" in log
    assert "##[" not in log
    assert not [line for line in log.splitlines() if line.lstrip().startswith("::")]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["attempt"], "--claims"),
        (["land", "--claims", "../x", "--results", "r"], "--claims"),
        (["verify", "--claims", "0" * 16, "--results", "r"], "fetch-depth: 0"),
    ],
)
def test_wrong_use_is_one_line(project, args, said):
    job = workflow(project).stage(*args)
    assert (job.code, len(job.text.splitlines())) == (2, 1)
    assert said in job.text and "**Error:**" in job.summary


def test_pick_does_not_go_on_without_a_token_for_a_server(project):
    flow = workflow(project)
    clone = flow.checkout()
    clone.git("remote", "set-url", "origin", "http://127.0.0.1:1/octocat/hello-world")
    job = flow.stage("pick", clone=clone)
    assert (job.code, "no GitHub token" in job.text, job.outputs) == (2, True, {})
