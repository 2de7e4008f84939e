import shutil

import pytest

from tests.e2e.image import Image


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    try:
        yield Image(folder).build()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
