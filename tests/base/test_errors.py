import json

import pytest

from tsl_nb.base.errors import InputError, needs


def test_a_missing_extra_says_how_to_get_it():
    with pytest.raises(InputError, match=r"needs absent\. Install it with"):
        needs("absent")
    with pytest.raises(InputError, match=r'"tsl_nb\[labs\]"'):
        needs("absent", "labs")


def test_an_installed_module_is_returned():
    assert needs("json") is json


def test_jupyter_shows_one_line_and_no_traceback():
    error = InputError("a.csv:\nis empty")
    assert error._render_traceback_() == ["InputError: a.csv: is empty"]
