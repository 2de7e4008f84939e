"""`python -m benchmarks [AREA ...]` runs each bench_AREA.py, and exits 1 if a target is missed."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Report, isolate

areas = sys.argv[1:] or sorted(
    file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py")
)
report = Report()
for area in areas:
    print(area, flush=True)
    with tempfile.TemporaryDirectory(prefix="kelix-bench-") as folder:
        isolate(Path(folder))
        import_module(f"benchmarks.bench_{area}").run(report, Path(folder))
for name in report.missed:
    print(f"missed: {name}")
sys.exit(bool(report.missed))
