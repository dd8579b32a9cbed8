"""Every row of the papers' tables trains, and no switch is a dead one."""

import pytest
import torch
from support import TINY, write_dataset

from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.settings import configure
from tsl_nb.tables.planning import TABLES, row_settings
from tsl_nb.training.loop import fit


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("rows") / "data", (6, 2, 2))


def test_there_are_seventeen():
    expected = [f"apgn-{n}" for n in range(1, 11)] + [
        f"mhst-{n}" for n in range(1, 8)
    ]
    assert list(TABLES) == expected


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_rows_take_a_step_and_differ_where_their_settings_do(table, data):
    given = TINY | {
        "dataset": str(data),
        "clips": 48,
        "epochs": 1,
        "batch_size": 4,
    }
    given |= {
        "learning_rate": 0.03
    }  # so that relevance spreads out, and pruning bites
    losses = {}
    for row in (row for row in table.rows if row.settings is not None):
        assert configure(row_settings(table, row, {})).width == 512
        job = prepare(row_settings(table, row, given))
        before = torch.nn.utils.parameters_to_vector(job.model.parameters())
        (epoch,) = fit(job.model, job.lessons, job.config)
        after = torch.nn.utils.parameters_to_vector(job.model.parameters())
        assert after.isfinite().all() and not after.equal(before), row.name
        assert losses.setdefault(job.config, epoch.losses) == epoch.losses
    assert len({str(each) for each in losses.values()}) == len(losses) > 1
