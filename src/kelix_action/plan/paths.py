"""Where a plan's files live, relative to the repository's root."""

PLAN_DIR = ".kelix"
BACKLOG = ".kelix/backlog.md"
ROADMAP = ".kelix/roadmap.md"
CONFIG = ".kelix/kelix.toml"
ROOT_CONFIG = "kelix.toml"
FLEET = ".kelix/fleet.toml"
STATE = ".kelix/STATE.md"
RETROSPECTIVE = ".kelix/RETROSPECTIVE.md"
LEDGER_COPY = ".kelix/ledger.jsonl"
STOP = ".kelix/STOP"
PHASES = ".kelix/phases"
MEMORY = ".kelix/memory"
PROJECT_MEMORY = ".kelix/memory/project.md"
SKILLS = ".kelix/skills"
RUNS = ".kelix/runs"


def phase_context(phase: str) -> str:
    return f"{PHASES}/{phase}/CONTEXT.md"
