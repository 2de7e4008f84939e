"""`kelix plan` from a goal and from a valid plan.yaml, and the start of `kelix mcp`."""

from benchmarks.harness import KELIX, measure
from tests.support.loop import task
from tests.support.planning import FEATURE, PLAN_YAML, PLANNING, Planning, plan_yaml
from tests.support.project import Project

PLAN = [KELIX, "plan", "--feature", FEATURE]
GROUP_SIZE = 10


def _plan(count, first=0):
    """Serial and parallel groups in turn."""
    names = [f"part{number}" for number in range(first, first + count)]
    groups = [names[start : start + GROUP_SIZE] for start in range(0, count, GROUP_SIZE)]
    return plan_yaml(*(tuple(group) if number % 2 else group for number, group in enumerate(groups)))


def _materialise(folder, count):
    """The fastest of three, each in a new repository."""
    runs = []
    for number in range(3):
        repo = Planning.of(Project.create(folder / f"{count}-{number}" / "project"), [])
        runs.append(measure(PLAN, repo.write({PLAN_YAML: _plan(count)}).root))
        if len(repo.tasks()) != count or not (repo.root / PLANNING / f"tasks_{count}.md").exists():
            raise SystemExit(f"{count} sub-plans were not materialised:\n{runs[-1].output}")
    return repo, min(runs, key=lambda measured: measured.seconds)


def _from_a_goal(report, folder, count):
    repo = Planning.of(
        Project.create(folder / f"goal-{count}" / "project"), [task(f"T{n}") for n in range(count)]
    )
    measured = measure([KELIX, "plan", "A calculator."], repo.cast(interviewer="echo No questions.").root)
    report.command(f"plan from a goal, beside {count:,} tasks", measured, f"{len(repo.roles())} agent calls")
    report.command(f"mcp, start and exit, {count:,} tasks", measure([KELIX, "mcp"], repo.root))


def run(report, folder):
    for count in (10, 10_000):
        _from_a_goal(report, folder, count)
    seconds = {}
    for count in (10, 200, 2000):
        repo, measured = _materialise(folder, count)
        seconds[count] = measured.seconds
        report.command(f"materialise {count:,} sub-plans", measured)
        report.command(f"lint {count:,} sub-plans", measure([KELIX, "lint"], repo.root, repeat=3))
        repo.write({PLAN_YAML: _plan(count, first=count // 2)})
        report.command(f"replace half of {count:,} sub-plans", measure(PLAN, repo.root))
    names = [f"part{number}" for number in range(2000)]
    wide = Planning.of(Project.create(folder / "wide" / "project"), [])
    wide.write({PLAN_YAML: plan_yaml(tuple(names[:1000]), tuple(names[1000:]))})
    report.command("materialise two parallel groups of 1,000", measure(PLAN, wide.root))
    report.target("seconds to materialise 200 sub-plans", seconds[200], at_most=1)
    report.target("time for ten times as many, as a multiple", seconds[2000] / seconds[200], at_most=10)
