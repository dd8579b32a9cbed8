"""Prediction files whose scores can be worked out on paper."""

import json
import shutil

import pytest
from support import edit_json


@pytest.fixture
def write(tmp_path):
    """Writes JSON Lines, a line for each (video, sentence, windows)."""

    def write(name, rows, field="pred_relevant_windows", duration=60):
        lines = (
            {
                "vid": video,
                "query": query,
                "duration": duration,
                field: windows,
            }
            for video, query, windows in rows
        )
        path = tmp_path / name
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return write


@pytest.fixture
def project(trained, tmp_path, monkeypatch):
    """A copy of the trained run and its data, and a maker of further runs.

    A further run is the same one with other settings written into it.
    """
    run, data = trained
    root = tmp_path / "project"
    shutil.copytree(data, root / "data")
    shutil.copytree(run.folder, root / "run")
    monkeypatch.chdir(root)

    def copy(name, **settings):
        folder = shutil.copytree(root / "run", root / name)
        edit_json(
            folder / "config.json", lambda c: c["settings"].update(settings)
        )
        return folder

    return copy
