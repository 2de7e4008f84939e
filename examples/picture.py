"""`make picture`: the demo's run as an SVG, for the README."""

import io
import re
import sys

from demo import example
from rich.console import Console
from rich.text import Text

console = Console(record=True, width=100, file=io.StringIO())
with example() as run:
    for command in ("kelix run", "kelix status"):
        console.print(Text(f"$ {command}", "bold"))
        console.print(Text(run(command.split(), capture_output=True, text=True).stdout))
# GitHub loads no font for an image.
sys.stdout.write(
    re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="examples/slugs"), flags=re.DOTALL)
)
