"""Running workflow files under `act`, on this machine, with stand-ins for the actions that need GitHub."""

import json
import re
import shutil
import sys
from pathlib import Path

import yaml

from tests.e2e import rig

ACTION = "example/kelix-action@" + "0123456789" * 4

# With the real one's habit of setting the branch back to the commit at which the run was queued.
CHECKOUT = """
test "$INPUT_PERSIST_CREDENTIALS" = false
git clone --quiet "$RIG_ORIGIN" .
git remote set-head origin --delete
if [ -z "$INPUT_REF" ]; then
  git update-ref refs/remotes/origin/main "$RIG_SHA"
  git reset --quiet --hard "$RIG_SHA"
fi
"""
UPLOAD = """
shopt -s nullglob
files=($INPUT_PATH)
if [ ${#files[@]} != 0 ]; then
  mkdir "$RIG_ARTIFACTS/$INPUT_NAME"
  cp -r "${files[@]}" "$RIG_ARTIFACTS/$INPUT_NAME"
fi
"""
DOWNLOAD = """
shopt -s nullglob
test "$INPUT_MERGE_MULTIPLE" = true
for artifact in "$RIG_ARTIFACTS"/$INPUT_PATTERN; do
  mkdir -p "$INPUT_PATH"
  cp -r "$artifact"/. "$INPUT_PATH"
done
"""
STAND_INS = {
    "actions/checkout": (CHECKOUT, ["ref", "persist-credentials"]),
    "actions/upload-artifact": (UPLOAD, ["name", "path"]),
    "actions/download-artifact": (DOWNLOAD, ["pattern", "path", "merge-multiple"]),
}


def _write_composite(folder, script, inputs):
    env = {f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in inputs}
    step = {"shell": "bash", "run": script, "env": env}
    folder.mkdir(parents=True, exist_ok=True)
    action = {"name": folder.name, "inputs": inputs, "runs": {"using": "composite", "steps": [step]}}
    (folder / "action.yml").write_text(yaml.safe_dump(action))


class Act:
    """Runs the workflows that are on `origin`'s main branch."""

    def __init__(self, folder, origin, server, image):
        self.folder, self.origin, self.server = folder, origin, server
        self.runs = 0
        self.artifacts = None
        ours = folder / "actions" / "ours"
        for part in ("src", ".github/actions"):
            shutil.copytree(rig.ROOT / part, ours / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(rig.ROOT / "requirements.lock", ours)
        container = f"cd {rig.ROOT} && {sys.executable} -m tests.e2e.image {image.folder} {origin.root}"
        _write_composite(ours, container, yaml.safe_load((rig.ROOT / "action.yml").read_text())["inputs"])
        self._local = {ACTION: ours}
        used = (
            origin.git("grep", "-h", "uses:", "main") + (ours / ".github/actions/host/action.yml").read_text()
        )
        for name, ref in re.findall(r"uses: (actions/[\w-]+)@(\w+)", used):
            script, inputs = STAND_INS[name]
            self._local[f"{name}@{ref}"] = folder / name
            _write_composite(folder / name, script, {each: {"default": ""} for each in inputs})

    def run(self, workflow, event, payload=None, *, secrets=None, queued_at="main"):
        """Returns the log, and each job that ran with its result."""
        self.runs += 1
        home = self.folder / f"run-{self.runs}"
        self.artifacts = home / "artifacts"
        self.artifacts.mkdir(parents=True)
        rig.run("git", "clone", "--quiet", self.origin.root, home / "repository")
        repository = {"full_name": rig.REPOSITORY, "default_branch": "main"}
        (home / "event.json").write_text(json.dumps({"repository": repository, **(payload or {})}))
        variables = {
            "GITHUB_API_URL": self.server.api_url,
            "GITHUB_REPOSITORY": rig.REPOSITORY,
            "GITHUB_RUN_ID": self.runs,
            "PIP_NO_INDEX": 1,
            "PIP_FIND_LINKS": rig.require(rig.RIG / "wheels"),
            "RIG_ORIGIN": self.origin.root,
            "RIG_SHA": self.origin.git("rev-parse", queued_at),
            "RIG_ARTIFACTS": self.artifacts,
        }
        secrets = {"GITHUB_TOKEN": rig.token_of("octocat"), **(secrets or {})}
        done = rig.run(
            *rig.ALONE,
            *(rig.require(rig.RIG / "actions/bin/act"), event, "--workflows", workflow),
            *("--eventpath", home / "event.json", "--platform", "ubuntu-latest=-self-hosted", "--json"),
            *(
                "--container-daemon-socket",
                "-",
                "--no-cache-server",
                "--action-offline-mode",
                "--no-skip-checkout",
            ),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
            *(f"--local-repository={name}={path}" for name, path in self._local.items()),
            cwd=home / "repository",
            env={
                "HOME": str(home),
                "PATH": f"{Path(sys.base_prefix, 'bin')}:{rig.SYSTEM_PATH}",
                "ACT_DISABLE_VERSION_CHECK": "1",
                # Or act would look for this machine's engine.
                "DOCKER_HOST": f"unix://{home}/no-engine",
            },
            check=False,
        )
        records = [
            json.loads(line) if line.startswith("{") else {"msg": line} for line in done.stdout.splitlines()
        ]
        log = "\n".join(f"{record.get('jobID', '')}: {record['msg'].rstrip()}" for record in records)
        print(log)
        return log, sorted(
            (record["jobID"], record["jobResult"]) for record in records if "jobResult" in record
        )
