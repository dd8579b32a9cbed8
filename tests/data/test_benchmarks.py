"""The register of public data sets."""

import pytest

from tsl_nb.data.benchmarks import BENCHMARKS, built_in


@pytest.mark.parametrize("name", BENCHMARKS)
def test_we_look_in_the_folder_that_the_message_names(name):
    assert BENCHMARKS[name].folders[0] == name


def test_only_a_bare_name_is_built_in():
    assert built_in("TACoS") == built_in("builtin:tacos") == "tacos"
    for folder in ("./shapes", "data/tacos", "tacos/", "my_tacos"):
        assert built_in(folder) is None
