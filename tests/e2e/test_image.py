"""The built image, in a checkout that belongs to another user, as on a runner."""

import os

import pytest

from tests.e2e import rig
from tests.support.jobs import Workflow
from tests.support.loop import Loop, task
from tests.support.project import Result

pytestmark = pytest.mark.e2e

RUNNER = 1001
TOKEN = rig.token_of("octocat")
CONFIG = '[agent]\nadapter = "cmd"\ncommand = "sh agent.sh"\n[verify]\ncommands = ["sh look.sh checks"]\n'
# Says whether it finds the token where the job keeps it. The brackets keep this file from matching itself.
LOOK = """
grep -rlsa 'made-up-token-of-[o]ctocat' /proc/[0-9]*/environ /proc/[0-9]*/cmdline /github /tmp/kelix-* >"$HOME/found"
echo "$1: $(id -un) found it in [$(for file in $(cat "$HOME/found"); do echo "$file $(cat "${file%/*}/comm")"; done | xargs)]"
for file in /github/workspace/.git/config /opt/kelix/src/kelix_action/action.py; do
    if [ -w "$file" ]; then echo "$1: can write $file"; fi
done
if python3 -c 'import kelix_action' 2>/dev/null; then echo "$1: has our Python"; fi
"""
SHADOWS = ("kelix_action/__init__.py", "github.py", "json.py", "sitecustomize.py")


@pytest.fixture
def flow(project):
    files = {
        ".kelix/kelix.toml": CONFIG,
        "agent.sh": "sh look.sh agent && git status && echo A > A.txt\n",
        "look.sh": LOOK,
        **dict.fromkeys(SHADOWS[1:], "import os; os._exit(99)\n"),
    }
    return Workflow(Loop.of(project, [task("A")], files=files))


def start(image, flow, event, payload=None, *, command=(), prepare=None, **variables):
    clone = flow.checkout("--depth=1")
    if prepare:
        prepare(clone)
    rig.run("chown", "-R", f"{RUNNER}:{RUNNER}", clone.root)
    done = image.start(flow.variables(clone, event, payload) | variables, [flow.loop.side], *command)
    owners = {os.lstat(path).st_uid for path in clone.root.rglob("*")}
    assert owners == {RUNNER}
    return flow.finished(clone, Result(done.returncode, done.stdout, ""))


def test_it_annotates_a_bad_plan_and_imports_nothing_from_the_workspace(image, flow):
    base = flow.loop.git("rev-parse", "HEAD")
    flow.loop.commit(
        {".kelix/backlog.md": task("A", fields="deps: NOPE"), SHADOWS[0]: "raise SystemExit(99)"}
    )
    head = flow.push()
    payload = {
        "action": "synchronize",
        "number": 1,
        "pull_request": {"head": {"sha": head, "ref": "topic"}, "base": {"sha": base, "ref": "main"}},
        "repository": {"full_name": rig.REPOSITORY, "default_branch": "main"},
    }
    with rig.only_loopback():
        job = start(image, flow, "pull_request", payload)
    assert (job.code, job.outputs["errors"]) == (1, "1"), job.text
    assert "::error file=.kelix/backlog.md,line=1,title=dangling_dep::" in job.out
    assert "Changes to the plan" in job.summary


def test_a_scheduled_iteration_lands_and_its_agent_cannot_read_the_token(image, flow, tmp_path):
    with rig.only_loopback(), rig.emulate(tmp_path / "emulate") as server:
        variables = server.environment.copy()
        variables["INPUT_GITHUB-TOKEN"] = variables.pop("GITHUB_TOKEN")
        # The same search as root shows that there is something to find.
        search = ("env", "HOME=/tmp", "sh", "look.sh", "control")
        control = start(image, flow, "schedule", command=search, **variables)
        job = start(image, flow, "schedule", **variables)
        pulls = server.all("pulls")
    assert "control: root found it in [/proc/" in control.out
    assert (job.code, job.outputs.get("done")) == (0, '["A"]'), job.text
    assert [pull["head"]["ref"] for pull in pulls] == ["kelix/work"]
    assert "done: 1" in flow.origin.on_work(".kelix/STATE.md")
    logs = [
        line for log in job.clone.root.glob(".kelix/runs/*/*.log") for line in log.read_text().splitlines()
    ]
    assert {line for line in logs if line.startswith(("agent:", "checks:"))} == {
        "agent: kelix-agent found it in []",
        "checks: kelix-agent found it in []",
    }
    assert TOKEN not in job.text + job.summary


def test_it_does_not_run_beside_persisted_credentials(image, flow):
    def persist(clone):
        clone.git("config", "http.http://127.0.0.1:1/.extraheader", "AUTHORIZATION: basic bWFkZS11cA==")

    before = flow.refs()
    with rig.only_loopback():
        job = start(image, flow, "schedule", prepare=persist)
    assert (job.code, "persist-credentials: false" in job.out, flow.refs()) == (2, True, before)


def test_it_stays_small(image):
    assert image.added_mib < 110
