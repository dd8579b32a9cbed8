"""A run that a test may damage."""

import shutil

import pytest


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained[0].folder, tmp_path / "run")
