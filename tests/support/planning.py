"""Plans, and a scripted agent that plays each planning role."""

import yaml

from tests.support.loop import Loop

FEATURE = ".kelix/phases/shop"
PLANNING = f"{FEATURE}/04_planning"
PLAN_YAML = f"{PLANNING}/plan.yaml"
ARCHITECTURE = f"{FEATURE}/02_architecting/architecture.md"

QUESTIONS = """\
```QUESTIONS
Q1: Rounding
How are halves rounded?
1. Half to even (recommended)
2. Half away from zero

Q2: Name
What is the module called?
1. calc (recommended)
2. maths
```
"""
ROADMAP = """
## Milestone M1 — Calculator

### Phase P-CALC — Arithmetic
Outcome: it adds.

- REQ-C1: it adds
- REQ-C2: it subtracts
"""
TASKS = """
- [ ] C1: add | priority: 80 | status: proposed | by: kelix | phase: P-CALC | req: REQ-C1
  details: create C1.txt
  verify: test -f C1.txt

- [ ] C2: subtract | status: proposed | by: kelix | deps: C1 | phase: P-CALC | req: REQ-C2
  details: create C2.txt
  verify: test -f C2.txt
"""
ASKS = "cat $SIDE/questions"
DRAFTS = "cat $SIDE/roadmap >> .kelix/roadmap.md; cat $SIDE/tasks >> .kelix/backlog.md"
SUBMITS = 'cp $SIDE/plan.yaml "$KELIX_OUTPUT"'
# Makes the first file that its sub-plan owns.
CODES = r"""f=$(sed -n 's/^files: \([^,]*\).*/\1/p' $SIDE/prompt-$CALL | head -1); echo $KELIX_TASK >> $f"""


def subplan(name, **fields):
    return {
        "title": f"Build {name}",
        "scope": f"The {name} part.",
        "owned_files": [f"{name}.py"],
        "dependencies": "None",
        "implementation_approach": f"Approach for {name}.",
        "acceptance_criteria": f"{name}.py exists.",
        "tasks": [f"Write {name}", f"Test {name}"],
        "verify": f"test -f {name}.py",
        **fields,
    }


def plan_of(*groups, **top):
    """A group is a list (serial) or a tuple (parallel) of sub-plans or their names."""
    subplans, scheduled = [], []
    for number, group in enumerate(groups, 1):
        members = []
        for item in group:
            subplans.append(
                {"index": len(subplans) + 1, **(subplan(item) if isinstance(item, str) else item)}
            )
            members.append({"index": len(subplans), "name": subplans[-1]["title"]})
        mode = "parallel" if isinstance(group, tuple) else "serial"
        scheduled.append({"group_id": f"g{number}", "mode": mode, "plans": members})
    flags = {"needs_design": False, "needs_docs": False, "doc_files": []}
    plan = {"version": 2, "plan_overview": "A shop.", **flags, "groups": scheduled, "subplans": subplans}
    return plan | top


def plan_yaml(*groups, **top):
    return yaml.safe_dump(plan_of(*groups, **top), sort_keys=False)


class Planning(Loop):
    def cast(self, interviewer=ASKS, planner=DRAFTS, designer="", builder=CODES, **texts):
        """Each role's script. `texts` become files beside the repository."""
        for name, text in {"questions": QUESTIONS, "roadmap": ROADMAP, "tasks": TASKS, **texts}.items():
            (self.side / name.replace("_", ".")).write_text(text)
        scripts = {"interviewer": interviewer, "planner": planner, "designer": designer, "*": builder}
        cases = "".join(f"{role})\n{script or ':'}\n;;\n" for role, script in scripts.items())
        self.agent(f"echo $KELIX_ROLE >> $SIDE/roles\ncase $KELIX_ROLE in\n{cases}esac")
        return self

    def will_plan(self, *groups, **top):
        return self.cast(planner=SUBMITS, plan_yaml=plan_yaml(*groups, **top))

    def roles(self):
        file = self.side / "roles"
        return file.read_text().split() if file.exists() else []

    def plan(self, *args, code=0):
        result = self.kelix("plan", *args)
        assert result.code == code, result.text
        return result

    def findings(self):
        return self.kelix("lint", "--format", "json").json()["findings"]

    def promote_all(self):
        proposed = [name for name, status in self.statuses().items() if status == "proposed"]
        result = self.kelix("promote", *proposed)
        assert result.code == 0, result.text
        return self

    def stage(self):
        (feature,) = self.kelix("status", "--format", "json").json()["features"]
        return feature["stage"]

    def files(self):
        """Every file of the checkout, apart from git's and the transcripts."""
        found = (file.relative_to(self.root).as_posix() for file in self.root.rglob("*") if file.is_file())
        return {path: self.read(path) for path in found if not path.startswith((".git/", ".kelix/runs/"))}
