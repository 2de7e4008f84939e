import os
import sys
from pathlib import Path

import pytest

from tests.support.fake_github import github  # noqa: F401 (a fixture)
from tests.support.project import Project

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
KEPT_VARIABLES = ("PYTEST_", "KELIX_RIG", "TMPDIR")


@pytest.fixture(autouse=True)
def clean_environment(tmp_path_factory, monkeypatch):
    """No test sees the machine's credentials, git configuration or CI variables."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Owner\nemail = owner@example.invalid\n[init]\ndefaultBranch = main\n"
        "[core]\nfsync = none\n[maintenance]\nauto = false\n[receive]\nautogc = false\n"
    )
    for name, value in {"PATH": path, "HOME": home, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": 1}.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "project")


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real plan files is not beside this checkout")
    return CORPUS
