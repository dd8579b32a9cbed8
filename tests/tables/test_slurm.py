import pytest

from tsl_nb import InputError
from tsl_nb.tables.slurm import slurm_options, states


def test_options_are_read_in_either_spelling():
    assert slurm_options("--partition=gpu gpus-per-node=1") == {
        "time": 1440,
        "partition": "gpu",
        "gpus_per_node": 1,
    }
    with pytest.raises(InputError, match="'gpu' is not NAME=VALUE"):
        slurm_options("gpu")


def test_states_are_read_from_squeue_and_sacct():
    assert states(
        "7_0 RUNNING\n7_[1-2,4%2]|CANCELLED by 1000\n8|FAILED\n"
    ) == {
        "7_0": "RUNNING",
        **dict.fromkeys(["7_1", "7_2", "7_4"], "CANCELLED"),
        "8": "FAILED",
    }
