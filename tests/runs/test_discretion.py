"""In a notebook, errors and warnings name no place."""

import warnings
from pathlib import Path

import pytest

from tsl_nb import InputError
from tsl_nb.runs.discretion import discreet

SECRET = "/scratch/zelda/data/train.csv"


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in ("runs.discretion", "data.workspace"):
        monkeypatch.setattr(f"tsl_nb.{module}.in_notebook", lambda: True)


@pytest.mark.parametrize(
    "error",
    [
        InputError(f"{SECRET}, row 2: is wrong"),
        OSError(28, "No space left on device", Path(SECRET)),
        RuntimeError(f"cannot map {SECRET}"),
        KeyboardInterrupt(SECRET),
    ],
    ids=lambda error: type(error).__name__,
)
def test_errors(notebook, error):
    with pytest.raises(type(error)), discreet():
        raise error
    saved = f"{error} {error._render_traceback_()}"
    assert ".../train.csv" in str(error)
    assert "zelda" not in saved and __file__ not in saved


@pytest.mark.filterwarnings("always")
def test_warnings(notebook, capfd):
    with discreet():
        warnings.warn(f"{SECRET} is odd", stacklevel=1)
    said = capfd.readouterr().err
    assert said == "warning  UserWarning: .../train.csv is odd\n"


def test_a_terminal_gets_the_whole_path():
    with pytest.raises(InputError, match=SECRET), discreet():
        raise InputError(SECRET)
