"""The release script, on real git, with scripts in place of `docker` and `gh`."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PINNED = "ghcr.io/example/kelix-action@sha256:" + "a" * 64
DOCKER = f'#!/bin/sh\n[ "$1" != inspect ] || echo {PINNED}\n[ "$1" != "$FAILING" ]\n'


@pytest.fixture
def release(project, tmp_path):
    files = {
        "action.yml": (ROOT / "action.yml").read_text(),
        "src/kelix_action/__init__.py": '__version__ = "1.2.3"\n',
    }
    origin = project.commit(files).add_origin()
    for name, script in {"docker": DOCKER, "gh": "#!/bin/sh\n"}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)

    def run(failing=""):
        clone = origin.clone(f"job-{os.urandom(4).hex()}")
        env = {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "HOME": os.environ["HOME"],
            "GITHUB_REPOSITORY": "Example/kelix-action",
            **dict.fromkeys(("GITHUB_ACTOR", "GITHUB_SERVER_URL", "GH_TOKEN"), "made-up"),
            "FAILING": failing,
        }
        return subprocess.run(
            [ROOT / ".github/release.sh"], cwd=clone.root, env=env, capture_output=True, text=True
        )

    return origin, run


def test_the_tag_pulls_the_image_and_main_still_builds_it(release):
    origin, run = release
    assert run().returncode == 0
    images = [
        yaml.safe_load(origin.git("show", f"{ref}:action.yml"))["runs"]["image"] for ref in ("v1.2.3", "main")
    ]
    assert images == [f"docker://{PINNED}", "Dockerfile"]
    assert "already released" in run().stdout


@pytest.mark.parametrize("failing", ["run", "push", "manifest"])
def test_an_image_that_is_broken_or_private_is_not_tagged(release, failing):
    origin, run = release
    assert (run(failing).returncode, origin.git("tag")) == (1, "")
