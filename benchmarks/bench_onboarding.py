"""`init`, `import`, `doctor`, `diagnose`, `propose` and `completion`, on real and generated input."""

import json
import shutil
import subprocess

from benchmarks.harness import CORPUS, KELIX, measure

REAL_PLANS = {
    "Spec Kit, 64 real tasks": "speckit/lorenzo1285__FinRatioAnalysis",
    "Kiro, 177 real tasks": "kiro/exabugs__dynamodb-client",
    "Task Master, 195 real tasks": "taskmaster/AcidicSoil__oraclepack",
}
SMALL, LARGE = 2_000, 20_000


def run(report, folder):
    set_up(report, folder)
    for name, source in REAL_PLANS.items():
        if (CORPUS / source).is_dir():
            root = repository(folder / source, {})
            report.command(f"import {name}", measure([KELIX, "import", str(CORPUS / source)], root))
    shapes = {"Spec Kit": spec_kit, "many features": many_features, "Kiro": kiro, "Task Master": task_master}
    for name, generate in shapes.items():
        growth(report, name, generate, folder)


def repository(root, files):
    root.mkdir(parents=True)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=root, check=True)
    return root


def set_up(report, folder):
    tuner = folder / "tuner.sh"
    tuner.write_text(
        "mkdir -p .kelix/skills/files; echo 'Write the file.' > .kelix/skills/files/SKILL.md\n"
        'echo "Prediction: more attempts pass" > "$KELIX_OUTPUT"\n'
    )
    for count in (10, 10_000):
        files = {f"src/part{number // 100}/m{number}.py": f"N = {number}\n" for number in range(count)}
        test = "import unittest, part0.m0\nclass It(unittest.TestCase):\n    def test_it(self): pass\n"
        root = repository(folder / f"project-{count}", {**files, "tests/test_it.py": test})
        report.command(f"init, {count:,} files", measure([KELIX, "init", "--agent", "cmd"], root))
        config = root / ".kelix/kelix.toml"
        config.write_text(config.read_text().replace('command = ""', 'command = "echo no idea"'))
        report.command(f"doctor, {count:,} files", measure([KELIX, "doctor"], root))
        with (root / ".kelix/backlog.md").open("a") as backlog:
            backlog.write("- [ ] T1: add a module | status: ready\n  details: create src/new.py\n")
        measure([KELIX, "run"], root, expect=(1,))
        report.command(f"diagnose, {count:,} files, an instant agent", measure([KELIX, "diagnose"], root))
        config.write_text(config.read_text().replace("echo no idea", f"sh {tuner}"))
        subprocess.run("git add -A && git commit -qm Plan", shell=True, cwd=root, check=True)
        report.command(f"propose, {count:,} files, an instant agent", measure([KELIX, "propose"], root))
    report.command("completion", measure([KELIX, "completion", "bash"], folder))


def growth(report, name, generate, folder):
    first = {}
    for count in (SMALL, LARGE):
        root = repository(folder / f"{name}-{count}", generate(count))
        runs = []
        for _ in range(2):
            shutil.rmtree(root / ".kelix", ignore_errors=True)
            runs.append(measure([KELIX, "import"], root))
        first[count] = min(runs, key=lambda run: run.seconds)
        report.command(f"import {name}, {count:,} tasks", first[count])
    report.command(f"import {name} again, {LARGE:,} tasks", measure([KELIX, "import"], root))
    ratio = first[LARGE].seconds / first[SMALL].seconds
    report.target(f"import {name}: ten times the tasks, times as long", ratio, at_most=12)


def spec_kit(count):
    """Ten phases of parallel tasks: the shape with the most dependencies."""
    lines = (
        f"## Phase {n * 10 // count}: Part\n" * (n % (count // 10) == 0)
        + f"- [ ] T{n:05} [P] Create src/m{n}.py (FR-{n // 10})\n"
        for n in range(count)
    )
    needs = (f"- **FR-{n}**: it MUST do thing {n}\n" for n in range(count // 10))
    return {"specs/001-big/tasks.md": "".join(lines), "specs/001-big/spec.md": "".join(needs)}


def many_features(count):
    """Forty tasks in each."""
    files = spec_kit(40).items()
    return {path.replace("001-big", f"{n:03}-part"): text for n in range(count // 40) for path, text in files}


def kiro(count):
    lines = (
        f"## Phase {n // 10}: Part\n- [ ] {n // 10}. Part\n" * (n % 10 == 0)
        + f"  - [ ] {n // 10}.{n % 10} Step {n}\n    - _Requirements: {n // 10}.1_\n"
        for n in range(count)
    )
    needs = (f"### Requirement {n}\n\n1. It SHALL do thing {n}\n" for n in range(count // 10))
    return {".kiro/specs/big/tasks.md": "".join(lines), ".kiro/specs/big/requirements.md": "".join(needs)}


def task_master(count):
    parts = [{"id": n, "title": f"Create m{n}.py", "dependencies": [n - 1][:n]} for n in range(10)]
    tasks = [
        {"id": n + 10, "title": f"Part {n}", "dependencies": [n + 9][:n], "subtasks": parts}
        for n in range(count // 10)
    ]
    return {".taskmaster/tasks/tasks.json": json.dumps({"master": {"tasks": tasks}}, indent=2)}
