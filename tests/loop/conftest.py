import os
import shutil
from pathlib import Path

import pytest

# Read before any test replaces HOME.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")


@pytest.fixture
def toolchain(monkeypatch):
    """Skips a test whose project needs a program that this machine lacks."""

    def need(commands):
        for program in {"node", "npm", "cargo"}.intersection(commands[0].split()):
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
        monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)

    return need
