"""What every benchmark shares: a clean environment, timed commands, and a table with targets."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
KELIX = str(Path(sys.executable).with_name("kelix"))
BASELINE = str(ROOT / ".venv-baseline" / "bin" / "kelix")
CORPUS = ROOT.parent / "shared" / "corpus"


@dataclass
class Measured:
    seconds: float
    peak_mib: float
    git_processes: int
    code: int
    output: str


def isolate(home):
    """Leave this process, and so every command, with no credentials and a fresh HOME."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(home), LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
    (home / ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.invalid\n[gc]\nauto = 0\n")


# A child inherits its parent's peak memory, so a small process starts the command and reports on it.
_METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=report)
"""


def measure(command, cwd, *, repeat=1, env=None, expect=(0,)):
    """The fastest of `repeat` runs. An exit code outside `expect` stops the benchmark."""
    runs = []
    for _ in range(repeat):
        with tempfile.TemporaryDirectory() as folder:
            report, trace = Path(folder, "report"), Path(folder, "trace")
            trace.touch()
            done = subprocess.run(
                [sys.executable, "-SI", "-c", _METER, report, *command],
                cwd=cwd,
                env={**os.environ, "GIT_TRACE": str(trace), **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=True,
            )
            seconds, peak_kib, code = report.read_text().split()
            output = done.stdout.decode(errors="replace")
            if expect and int(code) not in expect:
                raise SystemExit(f"{command} exited {code}:\n{output[-2000:]}")
            processes = trace.read_bytes().count(b"trace: built-in:")
            runs.append(Measured(float(seconds), int(peak_kib) / 1024, processes, int(code), output))
    return min(runs, key=lambda run: run.seconds)


class Report:
    def __init__(self):
        self.missed = []

    def command(self, name, measured, note=""):
        figures = f"{measured.seconds:7.3f} s {measured.peak_mib:6.0f} MiB {measured.git_processes:4} git"
        print(f"  {name:<62}{figures}  {note}".rstrip(), flush=True)

    def target(self, name, value, *, at_most=None, at_least=None):
        met = value <= at_most if at_least is None else value >= at_least
        goal = f"at most {at_most:g}" if at_least is None else f"at least {at_least:g}"
        print(f"  {name:<62}{value:7.4g}   {goal}: {'met' if met else 'MISSED'}", flush=True)
        if not met:
            self.missed.append(name)
