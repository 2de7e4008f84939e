"""The Dockerfile, built by buildah on a stand-in for its base image, and started as the runner starts it."""

import json
import os
import re
import sys
import time
from pathlib import Path

from tests.e2e import rig

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
FILE_COMMANDS = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_EVENT_PATH")


class Image:
    """One container of the image, which all runs share, since copying its files takes seconds."""

    NAME = "action-container"

    def __init__(self, folder):
        self.folder = Path(folder)
        self.build_seconds = self.mib = self.added_mib = None

    def buildah(self, *args, wrapper=(), **options):
        store = ("--root", self.folder / "store", "--runroot", self.folder / "run", "--storage-driver", "vfs")
        return rig.run(*wrapper, "buildah", *store, *args, env={"HOME": str(self.folder)}, **options)

    def build(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        base = re.search(r"^FROM (\S+)", (rig.ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
        self.buildah("from", "--name", "base", "scratch")
        self.buildah("add", "base", rig.require(rig.RIG / "base.tar"), "/")
        self.buildah("config", "--env", f"PATH=/usr/local/bin:{rig.SYSTEM_PATH}", "base")
        self.buildah("commit", "base", base)
        # A copy, because a package's script may write to the mounted file.
        certificates = self.folder / "certificates.crt"
        certificates.write_bytes(Path(CERTIFICATES).read_bytes())
        options = ("--pull-never", "--isolation", "chroot", "--volume", f"{certificates}:{CERTIFICATES}:ro")
        started = time.monotonic()
        self.buildah("bud", *options, "--tag", "action", rig.ROOT)
        self.build_seconds = time.monotonic() - started
        self.buildah("from", "--name", self.NAME, "--pull-never", "localhost/action")
        self.mib = self._mib(self.NAME)
        self.added_mib = self.mib - self._mib("base")
        return self

    def start(self, variables, shared, *command):
        """Run the entry point on the workspace in `variables`. `shared` folders keep their own paths."""
        config = json.loads(self.buildah("inspect", "--type", "image", "localhost/action").stdout)
        inside = {**variables, "GITHUB_WORKSPACE": "/github/workspace", "HOME": "/github/home"}
        mounts = [
            f"{variables['GITHUB_WORKSPACE']}:/github/workspace",
            *(f"{path}:{path}" for path in shared),
        ]
        options = [
            *(f"--volume={mount}" for mount in mounts),
            "--isolation=chroot",
            "--workingdir=/github/workspace",
        ]
        command = command or config["OCIv1"]["config"]["Entrypoint"]
        # Not as options of `run`: unlike a Docker client's, its command line is visible in the container.
        self.buildah("config", *(f"--env={name}={value}" for name, value in inside.items()), self.NAME)
        try:
            return self.buildah("run", *options, self.NAME, "--", *command, wrapper=rig.ALONE, check=False)
        finally:
            self.buildah("config", *(f"--env={name}-" for name in inside), self.NAME)

    def _mib(self, container):
        return int(rig.run("du", "-sm", self.buildah("mount", container).stdout.strip()).stdout.split()[0])


if __name__ == "__main__":
    # What the runner does for `using: docker`, which act cannot do without an engine.
    folder, *shared = sys.argv[1:]
    passed = {
        name.replace("INPUT_GITHUB_TOKEN", "INPUT_GITHUB-TOKEN"): value
        for name, value in os.environ.items()
        if name.startswith(("GITHUB_", "INPUT_")) and name != "GITHUB_TOKEN"
    }
    folders = {str(Path(passed[name]).parent) for name in FILE_COMMANDS}
    done = Image(folder).start(passed, [*shared, *folders])
    print(done.stdout)
    sys.exit(done.returncode)
