"""The real programs that `install.sh` puts in .rig/, started on loopback with nothing of this machine's."""

import contextlib
import ctypes
import json
import os
import socket
import subprocess
import time
from pathlib import Path

import requests

ROOT = Path(__file__).parents[2]
RIG = Path(os.environ.get("KELIX_RIG") or ROOT / ".rig")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
CLONE_NEWNET = 0x40000000
# The command sees only its own processes, and none outlives it.
ALONE = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
NODE = RIG / "node" / "bin"
PACKAGES = RIG / "npm" / "node_modules"
OPENAPI = PACKAGES / "@octokit" / "openapi" / "generated" / "api.github.com.json"

REPOSITORY = "octocat/hello-world"
COLLABORATORS = {"writer": "push", "triager": "triage"}
LOGINS = ("octocat", *COLLABORATORS, "outsider")


def require(path):
    assert path.exists(), f"{path} is missing; run tests/e2e/install.sh"
    return path


def run(*command, check=True, env=None, **options):
    """A program's exit code and output, with no variables but PATH and `env`."""
    done = subprocess.run(
        [str(word) for word in command],
        env={"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        **options,
    )
    assert not (check and done.returncode), done.stdout
    return done


@contextlib.contextmanager
def only_loopback():
    """Move this thread, and so all that it starts, to a network of its own."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as outside:
        assert libc.unshare(CLONE_NEWNET) == 0, f"no network namespace: {os.strerror(ctypes.get_errno())}"
        try:
            run("ip", "link", "set", "lo", "up")
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


def token_of(login):
    return f"made-up-token-of-{login}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Emulate:
    """A running `emulate`, in which octocat owns REPOSITORY."""

    def __init__(self, api_url):
        self.api_url = api_url
        self.environment = {
            "GITHUB_TOKEN": token_of("octocat"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_API_URL": api_url,
        }

    def call(self, method, path, body=None, *, by="octocat", **params):
        """`path` is relative to the repository."""
        url = f"{self.api_url}/repos/{REPOSITORY}/{path}".rstrip("/")
        headers = {"Authorization": f"token {token_of(by)}"}
        reply = requests.request(method, url, json=body, params=params, headers=headers, timeout=30)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def all(self, path, **params):
        items = []
        while page := self.call("GET", path, per_page=100, page=len(items) // 100 + 1, **params):
            items += page
            if len(page) < 100:
                break
        return items


@contextlib.contextmanager
def emulate(folder):
    """Vercel Labs' implementation of GitHub's REST API."""
    folder.mkdir(parents=True, exist_ok=True)
    owner, name = REPOSITORY.split("/")
    seed = {
        "tokens": {token_of(login): {"login": login, "scopes": ["repo", "user"]} for login in LOGINS},
        "github": {
            "users": [{"login": login} for login in LOGINS],
            "repos": [{"owner": owner, "name": name, "auto_init": True}],
        },
    }
    (folder / "seed.json").write_text(json.dumps(seed))
    port = free_port()
    server = Emulate(f"http://127.0.0.1:{port}")
    program = [require(NODE / "node"), require(PACKAGES / "emulate" / "dist" / "index.js")]
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--base-url",
        server.api_url,
        "--seed",
        "seed.json",
    ]
    with (folder / "emulate.log").open("w") as log:
        process = subprocess.Popen(
            [*program, "start", "--service", "github", *options],
            cwd=folder,
            env={"HOME": str(folder), "PATH": str(NODE)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        _wait_for(port, process, folder / "emulate.log")
        for login, permission in COLLABORATORS.items():
            server.call("PUT", f"collaborators/{login}", {"permission": permission})
        yield server
    finally:
        process.kill()
        process.wait()


def _wait_for(port, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise AssertionError(f"the server did not start:\n{log.read_text()}")
