"""`settings.ini` says where things are."""

from pathlib import Path

import pytest

from tsl_nb import InputError
from tsl_nb.data.workspace import workspace


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """The settings file of the folder above the current one."""
    (tmp_path / "nbs").mkdir()
    monkeypatch.chdir(tmp_path / "nbs")
    return tmp_path / "settings.ini"


def test_without_a_file_the_current_folder_is_the_workspace(settings):
    assert workspace().runs == Path("runs")


def test_folders_are_relative_to_the_file(settings):
    settings.write_text("[tsl]\nruns = out\npreset = paper\n")
    assert workspace().runs.resolve() == settings.parent / "out"
    assert workspace().preset == "paper"


def test_an_unknown_name_is_refused(settings):
    settings.write_text("[tsl]\nrun = out\n")
    with pytest.raises(InputError, match="'run' is not one of data, runs"):
        workspace()


@pytest.mark.parametrize("text", ["[other]\nrun = out\n", "# no [tsl] here\n"])
def test_another_tools_file_is_ignored(settings, text):
    settings.write_text(text)
    assert workspace().runs == Path("runs")
