"""The papers' tables are copied right, and no switch in them is a dead one."""

import pytest
import torch
from support import TINY, write_dataset

from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.settings import configure
from tsl_nb.tables.planning import TABLES
from tsl_nb.tables.rows import row_settings
from tsl_nb.training.loop import fit


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("rows") / "data", (6, 2, 2))


def test_there_are_seventeen():
    expected = [f"apgn-{n}" for n in range(1, 11)] + [
        f"mhst-{n}" for n in range(1, 8)
    ]
    assert list(TABLES) == expected


@pytest.mark.parametrize(
    ("name", "margins"),
    [
        ("apgn-1", [4.41, 2.10, 1.74, 1.23]),  # over 2D-TAN
        ("mhst-2", [10.43, 16.31, 8.73, 12.26]),  # over LCNet
    ],
)
def test_the_margin_in_a_papers_text_checks_our_copy(name, margins):
    *_, rival, own = (row.published.values() for row in TABLES[name].rows)
    assert [round(a - b, 2) for a, b in zip(own, rival)] == margins


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_claim_holds_in_the_published_figures(table):
    figures = {r.name: r.published.get("R@1,IoU=0.5") for r in table.rows}
    for better, worse in table.claims:
        assert figures[better] > figures[worse]


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_rows_take_a_step_and_differ_where_their_settings_do(table, data):
    given = TINY | {"dataset": str(data), "clips": 48, "epochs": 1}
    # A high rate, so that relevance spreads out and pruning bites.
    given |= {"batch_size": 4, "learning_rate": 0.03}
    losses = {}
    for row in table.trained:
        assert configure(row_settings(table, row, {})).width == 512
        job = prepare(row_settings(table, row, given) | {"features": None})
        before = torch.nn.utils.parameters_to_vector(job.model.parameters())
        (epoch,) = fit(job.model, job.lessons, job.config)
        after = torch.nn.utils.parameters_to_vector(job.model.parameters())
        assert after.isfinite().all() and not after.equal(before), row.name
        assert losses.setdefault(job.config, epoch.losses) == epoch.losses
    assert len({str(each) for each in losses.values()}) == len(losses) > 1
