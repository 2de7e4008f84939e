"""`lint` and `status`, beside Kelix 0.1.0, on a real plan and on large generated ones."""

import shutil
import subprocess

from benchmarks.harness import BASELINE, CORPUS, KELIX, measure

REAL_PLAN = CORPUS / "kelix" / "bed8d68"
TASKS_PER_REQ = 10
REQS_PER_PHASE = 10


def run(report, folder):
    # An installed package has its bytecode; a fresh editable one does not yet.
    warm = generate(folder / "warm", 10)
    for verb in ("lint", "status"):
        measure([KELIX, verb], warm)
    real_plan(report, folder)
    large_plans(report, folder)
    hard_plans(report, folder)
    limits(report, folder)


def repository(root, files):
    (root / ".kelix").mkdir(parents=True)
    for name, text in files.items():
        (root / ".kelix" / name).write_text(text)
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def generate(root, count, deps=lambda number: [number - 1] if number else []):
    """By default a chain, in which each task depends on the one before."""
    tasks, roadmap = [], ["## Milestone M1 — Scale\n"]
    for number in range(count):
        req, phase = number // TASKS_PER_REQ, number // TASKS_PER_REQ // REQS_PER_PHASE
        if number % (TASKS_PER_REQ * REQS_PER_PHASE) == 0:
            roadmap.append(f"\n### Phase P{phase} — Part {phase}\n\n")
        if number % TASKS_PER_REQ == 0:
            roadmap.append(f"- REQ-{req}: module group {req} works\n")
        waits = ",".join(f"T{dep}" for dep in deps(number))
        tasks.append(
            f"- [ ] T{number}: add module {number} | priority: {number % 100} | status: ready | by: owner"
            f"{waits and ' | deps: ' + waits} | phase: P{phase} | req: REQ-{req}\n"
            f"  rationale: part {number} is needed\n"
            f"  details: create src/m{number}.py; tests/test_m{number}.py asserts the round trip\n\n"
        )
    return repository(root, {"backlog.md": "".join(tasks), "roadmap.md": "".join(roadmap)})


def beside_baseline(report, name, verb, root, rounds):
    """Runs alternate, so that a busy moment on the machine falls on both."""
    pairs = [
        (measure([KELIX, verb], root), measure([BASELINE, verb], root, expect=(0, 1))) for _ in range(rounds)
    ]
    ours, theirs = (min(runs, key=lambda one: one.seconds) for runs in zip(*pairs, strict=True))
    report.command(f"{verb}, {name}", ours)
    report.command(f"{verb}, {name}, Kelix 0.1.0", theirs)
    return ours.seconds / theirs.seconds


def real_plan(report, folder):
    if not REAL_PLAN.is_dir():
        print("  the real 106-task plan is skipped: the corpus is not beside this checkout")
        return
    root = repository(folder / "real", {})
    shutil.copytree(REAL_PLAN, root / ".kelix", dirs_exist_ok=True)
    for verb in ("lint", "status"):
        ratio = beside_baseline(report, "106 real tasks", verb, root, 15)
        report.target(f"{verb} on the real plan, times the baseline's", ratio, at_most=1.5)


def large_plans(report, folder):
    small, large = generate(folder / "chain", 10_000), generate(folder / "long-chain", 100_000)
    ratio = beside_baseline(report, "10,000 tasks", "lint", small, 7)
    report.target("lint at 10,000 tasks, times the baseline's", ratio, at_most=1)
    ours, theirs = measure([KELIX, "status"], small, repeat=5), measure([BASELINE, "status"], small)
    report.command("status, 10,000 tasks", ours)
    report.command("status, 10,000 tasks, Kelix 0.1.0", theirs)
    report.target("status on a 10,000-task chain, times faster", theirs.seconds / ours.seconds, at_least=40)
    for words in (["lint"], ["status", "--format", "json"]):
        growth(report, " ".join(words), [KELIX, *words], small, large)


def hard_plans(report, folder):
    shapes = {
        "a chain that points forward": lambda count: lambda number: [number + 1][: count - number - 1],
        "one long cycle": lambda count: lambda number: [(number + 1) % count],
        "every dependency missing": lambda count: lambda number: [count + number],
    }
    for index, (name, shape) in enumerate(shapes.items()):
        small, large = (
            generate(folder / f"{index}-{count}", count, shape(count)) for count in (5_000, 50_000)
        )
        growth(report, f"lint, {name}", [KELIX, "lint"], small, large)


def growth(report, name, command, small, large):
    before, after = (measure(command, root, repeat=3, expect=(0, 1)) for root in (small, large))
    report.command(name, before)
    report.command(f"{name}, ten times the tasks", after)
    report.target(f"{name}: growth in time", after.seconds / before.seconds, at_most=12)
    report.target(f"{name}: growth in memory", after.peak_mib / before.peak_mib, at_most=12)


def limits(report, folder):
    too_much = {
        "100,001 tasks": generate(folder / "many", 100_001),
        "a backlog over 32 MiB": repository(folder / "big", {"backlog.md": "x" * (32 * 2**20 + 1)}),
    }
    for name, root in too_much.items():
        refusal = measure([KELIX, "lint"], root, repeat=3, expect=(2,))
        report.target(f"seconds to refuse {name}", refusal.seconds, at_most=1)
