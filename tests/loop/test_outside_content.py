"""Files that a commit only points to: submodules, and Git LFS."""

import shutil

import pytest

from tests.support.loop import WRITES_ITS_FILE, Loop, task
from tests.support.project import Project

READS_BOTH = "grep -qx 1 vendor/lib/value && test -f vendor/lib/inner/value"


def with_submodule(project, path, source):
    allowed = ("-c", "protocol.file.allow=always", "submodule", "-q")
    project.git(*allowed, "add", source.root, path)
    project.git(*allowed, "update", "--init", "--recursive")
    return project.commit()


@pytest.fixture
def outer(project, tmp_path):
    inner, library = (Project.create(tmp_path / name).commit({"value": "1\n"}) for name in ("inner", "lib"))
    return with_submodule(project, "vendor/lib", with_submodule(library, "inner", inner))


def test_the_agent_and_the_checks_see_submodules_as_they_are_pinned(outer):
    spoils = "echo 2 > vendor/lib/value; rm -r vendor/lib/inner"
    agent, check = f"{READS_BOTH} || exit 1; {WRITES_ITS_FILE}; {spoils}", f"{READS_BOTH} && {{ {spoils}; }}"
    loop = Loop.of(outer, [task("T1"), task("T2")], agent, commands=[check])
    loop.write({"vendor/lib/value": "the owner's edit\n"}).git("config", "--global", "submodule.recurse", "1")

    loop.run()

    assert (loop.outcomes(), loop.work_changes()) == (["verified"] * 2, {"T1.txt", "T2.txt"})
    assert loop.read("vendor/lib/value") == "the owner's edit\n"


def test_what_set_up_builds_inside_a_submodule_is_kept(outer):
    setup = {"setup": ["touch vendor/lib/inner/made"], "setup_inputs": []}
    loop = Loop.of(outer, [task("T1"), task("T2")], commands=["test -f vendor/lib/inner/made"], verify=setup)

    loop.run()

    assert loop.outcomes() == ["verified"] * 2


def test_a_submodule_that_the_owner_lacks_stays_empty(outer):
    loop = Loop.of(outer, [task("T1")], commands=['test -z "$(ls -A vendor/lib)"'])
    loop.git("submodule", "-q", "deinit", "--all")

    loop.run()

    assert loop.outcomes() == ["verified"]


def test_a_submodule_whose_repository_is_gone_stays_empty(outer):
    loop = Loop.of(outer, [task("T1")], commands=['test -z "$(ls -A vendor/lib)"'])
    shutil.rmtree(loop.root / ".git/modules")

    loop.run()

    assert loop.outcomes() == ["verified"]


def test_configuration_left_in_a_submodule_runs_nothing(outer):
    plants = (
        'cd vendor/lib; git config filter.x.clean "touch $SIDE/ran; cat"; '
        "echo '* filter=x' > .gitattributes; echo 2 > value"
    )
    loop = Loop.of(outer, [task("T1")], f"{WRITES_ITS_FILE}; {plants}")

    loop.run()

    assert not (loop.side / "ran").exists()


def test_a_link_in_a_submodules_place_is_not_followed(outer):
    loop = Loop.of(outer, [task("T1")], f"{WRITES_ITS_FILE}; rm -rf vendor; ln -s $OWNER/vendor vendor")

    loop.run(code=1)

    assert loop.work_changes() == set()
    assert (loop.root / "vendor/lib/.git").exists()
    assert loop.git("status", "--porcelain") == ""


@pytest.fixture
def large(project):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    project.git("lfs", "install", "--skip-repo")
    project.git("lfs", "track", "*.bin")
    return project.commit({"here.bin": "fetched\n"})


@pytest.mark.slow
def test_large_files_are_there_if_the_owner_has_them(large):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    check = "grep -qx fetched moved.bin && grep -q ^oid absent.bin"
    moves = task("T1", verify="test -f moved.bin")
    loop = Loop.of(large, [moves], "mv here.bin moved.bin", commands=[check], files={"absent.bin": pointer})

    loop.run()

    assert loop.work_changes() == {"here.bin", "moved.bin"}


@pytest.mark.slow
def test_new_content_for_git_lfs_is_refused_since_it_would_be_lost(large):
    loop = Loop.of(large, [task("T1")], f"{WRITES_ITS_FILE}; echo more >> here.bin")

    assert "here.bin a new file in Git LFS" in loop.run("--max-iterations", 1, code=1).out
