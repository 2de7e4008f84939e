"""The container image's size and build time, on the stand-in base that `make e2e` installs."""

import os

from tests.e2e import rig
from tests.e2e.image import Image


def run(report, folder):
    if os.geteuid() or not (rig.RIG / "base.tar").exists():
        print("  not measured: it needs root, and `make e2e` first")
        return
    image = Image(folder / "image").build()
    print(
        f"  built in {image.build_seconds:.0f} s: {image.mib} MiB, {image.added_mib} MiB of it over the base"
    )
