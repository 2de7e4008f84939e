"""Finding a project's set-up and test commands.

They must work in a clean clone, test that clone's code, and need no network where the tools are installed.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kelix_action.loop.file_kinds import TEST_CASES
from kelix_action.plan.globs import matches
from kelix_action.system.git import Git

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "manage.py")
_NODE_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm install --frozen-lockfile --prefer-offline", "pnpm test"),
    "yarn.lock": ("yarn install --frozen-lockfile", "yarn test"),
    "bun.lock": ("bun install --frozen-lockfile", "bun run test"),
    "bun.lockb": ("bun install --frozen-lockfile", "bun run test"),
    "package-lock.json": ("npm ci --prefer-offline --no-audit --no-fund", "npm test"),
    "npm-shrinkwrap.json": ("npm ci --prefer-offline --no-audit --no-fund", "npm test"),
}
_NPM_WITHOUT_LOCK = ("npm install --prefer-offline --no-package-lock --no-audit --no-fund", "npm test")
# With an active environment, Poetry would install the clone into the owner's.
_POETRY = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry"
_NOT_PROJECTS = ("doc", "docs", "example", "examples", "vendor", "third_party", "node_modules")
_TESTS_SAMPLED = 50


@dataclass(slots=True)
class Checks:
    kinds: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    has_tests: bool = True


@dataclass(slots=True)
class Folder:
    """`names` are the files under it that a clone would have."""

    path: Path
    names: set[str]

    def text(self, name: str) -> str:
        file = self.path / name
        return file.read_text("utf-8-sig", "replace") if name in self.names and file.is_file() else ""

    def parsed(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """A broken manifest is for the project's own tools to report."""
        try:
            data = parse(self.text(name))
        except ValueError:
            return {}
        return data if isinstance(data, dict) else {}

    def tests(self, *extensions: str) -> list[str]:
        return sorted(name for name in self.names if name.endswith(extensions) and matches(name, TEST_CASES))


def find_checks(git: Git) -> Checks:
    """For the project at the root or, failing that, for those one folder down."""
    names = set(git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    root = Folder(git.root, names)
    found = _declared(root)
    if not found:
        inside: dict[str, set[str]] = {}
        for top, _, rest in (name.partition("/") for name in names):
            if rest and top not in _NOT_PROJECTS and not top.startswith("."):
                inside.setdefault(top, set()).add(rest)
        for top in sorted(inside):
            found += [_within(top, checks) for checks in _declared(Folder(git.root / top, inside[top]))]
    tested = [checks for checks in found if checks.has_tests]
    chosen = tested or _make(root) or found or ([_python(root)] if root.tests(".py") else [])
    return Checks(
        [kind for checks in chosen for kind in checks.kinds],
        [command for checks in chosen for command in checks.setup],
        [command for checks in chosen for command in checks.commands],
    )


def _declared(folder: Folder) -> list[Checks]:
    found = [_python(folder)] if folder.names.intersection(_PYTHON_MANIFESTS) else []
    if "package.json" in folder.names:
        found.append(_node(folder))
    if "go.mod" in folder.names:
        found.append(Checks(["Go"], [], ["go test ./..."]))
    if "Cargo.toml" in folder.names:
        whole = " --workspace" * ("workspace" in folder.parsed("Cargo.toml", tomllib.loads))
        found.append(Checks(["Rust"], [], [f"cargo test{whole}"]))
    return found


def _within(top: str, checks: Checks) -> Checks:
    checks.kinds = [f"{kind} in {top}/" for kind in checks.kinds]
    for commands in (checks.setup, checks.commands):
        commands[:] = [f"cd {shlex.quote(top)} && {command}" for command in commands]
    return checks


def _make(folder: Folder) -> list[Checks]:
    rules = "\n".join(map(folder.text, ("GNUmakefile", "makefile", "Makefile")))
    targets = (name for name in ("test", "tests", "check") if re.search(rf"^{name}\s*:(?!=)", rules, re.M))
    target = next(targets, None)
    imports = f"{_import_path(folder)} " * bool(folder.tests(".py"))
    return [Checks(["make"], [], [f"{imports}make {target}"])] if target else []


def _node(folder: Folder) -> Checks:
    manifest = folder.parsed("package.json", json.loads)
    script = str(_table(manifest, "scripts").get("test", ""))
    lock = next((name for name in _NODE_INSTALLS if name in folder.names), "")
    install, test = _NODE_INSTALLS.get(lock, _NPM_WITHOUT_LOCK)
    if lock == "yarn.lock" and ".yarnrc.yml" in folder.names:
        install = "yarn install --immutable"
    has_script = bool(script) and "no test specified" not in script
    if not has_script:
        test = "node --test"
    elif "react-scripts" in script:
        test = f"CI=true {test}"  # or it waits for changes for ever
    needs = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")
    installs = bool(lock) or any(map(manifest.get, needs))
    return Checks(["Node"], [install] * installs, [test], has_script or bool(folder.tests("js")))


def _python(folder: Folder) -> Checks:
    project = folder.parsed("pyproject.toml", tomllib.loads)
    tests = folder.tests(".py")
    runner = _python_runner(folder, tests)
    extras = _holding_pytest(_table(project, "project", "optional-dependencies"))
    if "uv.lock" in folder.names:
        groups = _holding_pytest(_table(project, "dependency-groups"))
        wanted = [f" --extra {name}" for name in extras] + [f" --group {name}" for name in groups]
        lacks_runner = runner == "-m pytest" and 'name = "pytest"' not in folder.text("uv.lock")
        setup = [f"uv sync --frozen{''.join(wanted[:1])}"]
        python = f"{_import_path(folder)} uv run --no-sync{' --with pytest' * lacks_runner} python"
    elif "poetry.lock" in folder.names:
        setup = [f"{_POETRY} install{''.join(f' --extras {name}' for name in extras[:1])}"]
        python = f"{_POETRY} run python"
    else:
        setup, python = _plain_python(folder, project, runner, extras)
    return Checks(["Python"], setup, [f"{python} {runner}"], bool(tests))


def _python_runner(folder: Folder, tests: list[str]) -> str:
    sources = [folder.text(name) for name in tests[:_TESTS_SAMPLED]]
    manifests = [folder.text(name) for name in (*_PYTHON_MANIFESTS, "tox.ini", *_requirement_files(folder))]
    if any("pytest" in text for text in sources + manifests):
        return "-m pytest"
    if "manage.py" in folder.names:
        return "manage.py test"
    folders = {name.rpartition("/")[0] for name in tests}
    is_unittest = all("unittest" in text and not re.search("^def test", text, re.M) for text in sources)
    if is_unittest and len(folders) == 1 and all(Path(name).name.startswith("test") for name in tests):
        start = folders.pop()
        is_found_from_top = not start or ("/" not in start and f"{start}/__init__.py" in folder.names)
        return "-m unittest discover" + f" -s {shlex.quote(start)}" * (not is_found_from_top)
    return "-m pytest"


def _plain_python(
    folder: Folder, project: dict[str, Any], runner: str, extras: list[str]
) -> tuple[list[str], str]:
    """The owner's interpreter if it has the tools; else, as on a runner, an environment made in the clone."""
    requirements = _requirement_files(folder)
    wanted = [f"-r {shlex.quote(name)}" for name in requirements]
    if "project" in project or "setup.py" in folder.names:
        wanted.append(f"-e '.[{extras[0]}]'" if extras else "-e .")
    declared = [*_table(project, "project").get("dependencies", ()), *map(folder.text, requirements)]
    first = re.search(r"^[A-Za-z][\w.-]*(?![\w.+:-])", "\n".join(map(str, declared)), re.M)
    own = _own_environment(folder.path)
    if runner == "-m pytest":
        probe, wanted = "import pytest", [*wanted, "pytest"]
    elif first:
        probe = f"import importlib.metadata as m; m.version('{first[0]}')"
    else:
        return [], f"{_search_path(own)}{_import_path(folder)} python3"
    fresh = f"python3 -m venv .venv && .venv/bin/pip install -q {' '.join(wanted)}"
    setup = f'{_search_path(own)}python3 -c "{probe}" 2>/dev/null || ({fresh})'
    return [setup], f"{_search_path(['$PWD/.venv/bin', *own])}{_import_path(folder)} python3"


def _requirement_files(folder: Folder) -> list[str]:
    pattern = r"((dev|tests?)[-_])?requirements([-_/](base|dev|tests?))?\.txt"
    return sorted(name for name in folder.names if re.fullmatch(pattern, name))


def _own_environment(folder: Path) -> list[str]:
    """The project's ignored environment, which no clone has. Other machines pass over this part of PATH."""
    found = (folder / name for name in (".venv", "venv", "env") if (folder / name / "pyvenv.cfg").is_file())
    environment, home = next(found, None), os.environ.get("HOME")
    if environment is None:
        return []
    at_home = home is not None and environment.is_relative_to(home)
    path = environment.relative_to(str(home)) if at_home else environment
    return ["$HOME/" * at_home + re.sub(r'([\\"$`])', r"\\\1", f"{path}/bin")]


def _search_path(folders: list[str]) -> str:
    return f'PATH="{":".join(folders)}:$PATH" ' if folders else ""


def _import_path(folder: Folder) -> str:
    """Puts the clone's code ahead of an editable install of the owner's, also in the tests' subprocesses."""
    for top in ("src", "lib", "python"):
        is_package = f"{top}/__init__.py" in folder.names
        if not is_package and any(
            name.startswith(f"{top}/") and name.endswith(".py") for name in folder.names
        ):
            return f'PYTHONPATH="$PWD/{top}"'
    return 'PYTHONPATH="$PWD"'


def _holding_pytest(groups: dict[str, Any]) -> list[str]:
    """The smallest first."""
    names = [name for name, members in groups.items() if "pytest" in str(members)]
    return sorted((name for name in names if re.fullmatch(r"[\w.-]+", name)), key=lambda n: len(groups[n]))


def _table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
