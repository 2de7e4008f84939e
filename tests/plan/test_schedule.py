from kelix_action.plan.coverage import coverage
from kelix_action.plan.selection import candidates
from kelix_action.plan.state import State, compute_state, render_state
from kelix_action.plan.waves import waves
from tests.plan.helpers import plan_of, task

ROADMAP = """\
## Milestone M1 — a
### Phase P1 — b
- REQ-1: c
- REQ-2: d
## Milestone M2 — e
### Phase P2 — f
"""


def backlog(**fields):
    return "".join(task(name, text) for name, text in fields.items())


def test_selection_order():
    text = backlog(
        agents="status: ready | by: kelix | priority: 99 | phase: P1",
        proposal="status: proposed | priority: 99 | phase: P1",
        later="status: ready | priority: 99 | phase: P2",
        loose="status: ready | priority: 90 | by: @ann",
        low="status: ready | priority: 1 | phase: P1",
        first="status: ready | phase: P1 | deps: past",
        second="status: ready | phase: P1",
        waiting="status: ready | deps: first",
        orphan="status: ready | deps: gone",
        stuck="status: blocked",
        past="status: done",
    )
    order = ["first", "second", "low", "loose", "later", "agents"]
    assert [item.id for item in candidates(plan_of(text, ROADMAP))] == order
    high = plan_of(text, ROADMAP, "[autonomy]\nlevel = 'high'")
    assert [item.id for item in candidates(high)] == [*order[:-1], "proposal", "agents"]


def test_waves():
    text = backlog(
        C="deps: A B",
        B="deps: A",
        A="deps: Z",
        Z="status: done",
        X="deps: Y",
        Y="deps: X",
        W="deps: X",
        V="deps: gone",
    )
    result = waves(plan_of(text).tasks)
    assert result.number == {"A": 0, "B": 1, "C": 2, "X": 3, "Y": 3, "W": 3, "V": 3}
    assert result.cyclic == ["X", "Y"]


def test_the_gate_holds_until_every_requirement_is_covered():
    text = backlog(
        A="status: done | req: REQ-1", B="status: ready | req: REQ-1", C="status: dropped | req: REQ-2"
    )
    state = compute_state(plan_of(text, ROADMAP))
    assert state == State("M1", "P1", done=1, total=2, blockers=["REQ-1 in-progress", "REQ-2 uncovered"])


def test_a_phase_without_requirements_closes_once_it_has_tasks_and_all_are_done():
    first = task("A", "status: done | req: REQ-1, REQ-2")
    for more in ("", task("B", "phase: P2")):
        state = compute_state(plan_of(first + more, ROADMAP))
        assert (state.milestone, state.phase, state.blockers) == ("M2", "P2", [])
    gate = coverage(plan_of(first + task("B", "status: done | phase: P2"), ROADMAP))
    assert (gate.phase, [phase.id for phase in gate.closed]) == (None, ["P1", "P2"])


def test_state_has_the_fixed_schema():
    state = State("M1", "P-FOO", "selecting", "", "abc1234", 3, 12, ["REQ-A2 uncovered"])
    text = render_state(state)
    assert text == (
        "# Kelix state\n\n- milestone: M1\n- phase: P-FOO\n- current_task: selecting\n- last_task:\n"
        "- last_verified_commit: abc1234\n- done: 3\n- total: 12\n- blockers:\n  - REQ-A2 uncovered\n"
    )
