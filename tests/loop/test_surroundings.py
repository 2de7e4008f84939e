"""What the owner's machine and habits can do to a run: git settings, and git commands typed meanwhile."""

import pytest

from tests.support.loop import WRITES_ITS_FILE, Loop, task


def test_the_users_git_settings_hide_no_change(project):
    agent = f"{WRITES_ITS_FILE}; chmod +x run.sh; echo more >> README.md"
    loop = Loop.of(project, [task("T1")], agent, files={"run.sh": "true\n"})
    loop.git("config", "--global", "core.fileMode", "false")
    loop.git("config", "--global", "core.ignoreStat", "true")

    loop.run()

    assert loop.work_changes() == {"T1.txt", "run.sh", "README.md"}


def test_with_autocrlf_the_committed_backlog_keeps_its_line_ends(project):
    loop = Loop.of(project, [task("T1")])
    loop.git("config", "core.autocrlf", "true")
    loop.write({".kelix/backlog.md": loop.read(".kelix/backlog.md").replace("\n", "\r\n")})

    loop.run()

    assert loop.git("diff", "--numstat", "main", "kelix/work", "--", ".kelix/backlog.md").startswith("1\t1\t")


def test_a_file_committed_against_its_attributes_is_no_change_of_the_agents(project):
    files = {"old.bat": "one\r\ntwo\r\n"}
    loop = Loop.of(project, [task("T1", files="T1.txt")], f"{WRITES_ITS_FILE}; touch old.bat", files=files)
    loop.write({".gitattributes": "*.bat text eol=crlf\n"}).git("add", ".gitattributes")
    loop.git("commit", "-qm", "Normalise from now on")

    loop.run()

    assert loop.work_changes() == {"T1.txt"}


def test_the_checks_see_the_owners_tags(project):
    loop = Loop.of(project, [task("T1")], commands=["git describe | grep ^v1.2"])
    loop.git("tag", "-am", "A release", "v1.2")

    loop.run()

    assert loop.outcomes() == ["verified"]


def test_pruning_while_the_agent_works_loses_nothing(project):
    loop = Loop.of(project, [task("T1")], f"{WRITES_ITS_FILE}; git -C $OWNER gc -q --prune=now")

    loop.run()

    assert loop.outcomes() == ["verified"]


@pytest.mark.parametrize("branch", ["kelix/work", "old"])
def test_a_look_at_another_branch_during_a_run_costs_no_second_call(project, branch):
    project.commit({"README.md": "Before the plan.\n"}).git("branch", "old")
    loop = Loop.of(project, [task("T1")], f"{WRITES_ITS_FILE}; git -C $OWNER checkout -q {branch}")
    loop.run(code=2)
    loop.git("checkout", "-q", "main")

    loop.run()

    assert loop.calls() == ["T1"]
    assert loop.work_changes() == {"T1.txt"}


def test_an_earlier_promotion_does_not_overrule_the_owners_block(project):
    loop = Loop.of(project, [task("T1")], "exit 1", loop={"max_attempts": 1})
    loop.run(code=1)
    loop.kelix("promote", "T1")
    assert loop.statuses() == {"T1": "ready"}

    loop.edit(".kelix/backlog.md", "status: ready", "status: blocked").run()

    assert loop.calls() == ["T1"]


def test_a_failed_attempt_leaves_nothing_for_the_next(project):
    agent = f"[ $CALL = 2 ] || {{ touch target/junk.c; exit 1; }}; {WRITES_ITS_FILE}"
    loop = Loop.of(project, [task("T1")], agent, files={"target/arm.c": ""})

    loop.run()

    assert loop.work_changes() == {"T1.txt"}


def test_a_partial_sparse_clone_is_checked_whole(project):
    loop = Loop.of(project, [task("T1")], commands=["test -s lib/code"], files={"lib/code": "x\n"})
    loop.git("config", "uploadpack.allowFilter", "true")
    clone = Loop(loop.clone("partial", "--filter=blob:none", "--sparse").root)
    clone.git("sparse-checkout", "add", ".kelix")

    clone.run()

    assert clone.work_changes() == {"T1.txt"}


def test_a_working_folder_that_became_a_link_is_not_followed(project):
    swap = 'here=$PWD; cd ..; rm -rf "$here"; ln -s $OWNER "$here"; exit'
    loop = Loop.of(project, [task("T1")], f"[ $CALL = 2 ] || {{ {swap}; }}; {WRITES_ITS_FILE}")

    assert "removed its working folder" in loop.run().out
    assert loop.outcomes() == ["failed", "verified"]
    assert loop.git("status", "--porcelain") == ""


def test_commands_may_name_scripts_outside_the_repository(project):
    setup = ["sh ../prepare.sh || true"]
    loop = Loop.of(project, [task("T1")], commands=["../check.sh || true"], verify={"setup": setup})

    loop.run()

    assert loop.outcomes() == ["verified"]


def test_a_value_that_only_a_tasks_command_names_is_stored_nowhere(project, monkeypatch):
    monkeypatch.setenv("DB_CONNECTION", "made-up-9f8e7d6c5b4a")
    loop = Loop.of(project, [task("T1", verify="echo $DB_CONNECTION; false")])

    loop.run("--max-iterations", 1, code=1)

    assert loop.receipts()[0]["output"].strip() == "[REDACTED]"


def test_an_agents_proposal_cannot_ask_for_a_variable(project):
    proposal = task("T9", verify="echo $DEPLOY_KEY | rev")
    loop = Loop.of(
        project, [task("T1")], f"{WRITES_ITS_FILE}; cat >> .kelix/backlog.md <<'END'\n{proposal}END"
    )

    loop.run()

    assert loop.statuses()["T9"] == "proposed"
    assert "DEPLOY_KEY" not in loop.on_work(".kelix/backlog.md")
