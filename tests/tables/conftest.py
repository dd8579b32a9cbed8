import pytest

from tsl_nb.data.syntax import LOADED
from tsl_nb.tables import planning
from tsl_nb.tables.table import Row, Table


@pytest.fixture(autouse=True)
def code_read_once(monkeypatch):
    """A plan reads the code anew, which these tests need not wait for."""
    monkeypatch.setattr(planning, "Library", lambda: LOADED)


@pytest.fixture
def table_of():
    """Makes a table from its rows' settings."""

    def make(rows, **more):
        rows = [Row(name=name, settings=own) for name, own in rows.items()]
        return Table(name="t", rows=rows, **more)

    return make
