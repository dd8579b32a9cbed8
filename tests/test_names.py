"""What `import tsl_nb` gives."""

import pytest
from support import shell

import tsl_nb


@pytest.mark.parametrize("name", tsl_nb._HOMES)
def test_each_name_is_what_it_says(name):
    assert getattr(tsl_nb, name).__name__ == name


def test_another_name_is_an_attribute_error():
    assert not hasattr(tsl_nb, "trian")


def test_the_module_is_the_command():
    assert "tsl COMMAND" in shell("python", "-m", "tsl_nb", "--help").stdout
