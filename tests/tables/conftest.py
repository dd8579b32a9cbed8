import pytest

from tsl_nb.data.syntax import LOADED
from tsl_nb.tables import estimating, planning
from tsl_nb.tables.table import Row, Table
from tsl_nb.tables.timing import Cost


@pytest.fixture(autouse=True)
def code_read_once(monkeypatch):
    """A plan reads the code anew, which these tests need not wait for."""
    monkeypatch.setattr(planning, "Library", lambda: LOADED)


@pytest.fixture
def timed(monkeypatch):
    """The configs that a dry run times. A step takes a second, and no real one is taken."""
    configs = []

    def cost_of(config, shape):
        configs.append(config)
        return Cost(step=1, answer=0.01, weights=10**8, activations=10**9)

    monkeypatch.setattr(estimating, "cost_of", cost_of)
    return configs


@pytest.fixture
def table_of():
    """Makes a table from its rows' settings."""

    def make(rows, **more):
        rows = [Row(name=name, settings=own) for name, own in rows.items()]
        return Table(name="t", rows=rows, **more)

    return make
