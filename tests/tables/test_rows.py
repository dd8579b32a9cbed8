import pytest

from tsl_nb import InputError
from tsl_nb.tables.planning import TABLES
from tsl_nb.tables.rows import overruled, refuse_merged_rows, row_settings


def values(table, name, **given):
    return [row_settings(table, r, given).get(name) for r in table.trained]


def test_yours_beat_the_tables_and_a_rows_own_beat_yours():
    table, given = TABLES["apgn-9"], {"dataset": "shapes", "graph_layers": 5}
    assert row_settings(table, table.rows[2], given) == {
        "preset": "paper",
        "model": "apgn",
        "dataset": "shapes",
        "graph_layers": 1,
    }


@pytest.mark.parametrize(
    "given",
    [{"features": "mine"}, {"dataset": "other"}, {"dataset": "shapes"}],
)
def test_rows_that_compare_features_keep_them(given, table_of):
    table = TABLES["apgn-3"]
    assert values(table, "features", **given) == values(table, "features")
    own = table_of(
        {"a": {}, "b": {"features": "b"}, "a, no crops": {"crop": 0}},
        settings={"dataset": "data", "features": "a"},
    )
    assert values(own, "features", **given) == ["a", "b", "a"]


def test_rows_that_compare_models_keep_them():
    table = TABLES["apgn-1"]
    assert values(table, "model", model="mhst") == values(table, "model")
    assert values(TABLES["apgn-7"], "model", model="cmin") == ["cmin"] * 2


def test_a_papers_features_go_only_with_its_data_set():
    table = TABLES["mhst-2"]
    assert values(table, "features", dataset="mine") == [None] * 4
    for same in ("Charades", "builtin:charades"):
        assert values(table, "features", dataset=same) == ["vgg", *["c3d"] * 3]


def test_rows_that_keep_their_own_are_named():
    table, given = TABLES["mhst-2"], {"features": "i3d", "epochs": 1}
    assert values(table, "features", **given) == ["vgg", *["i3d"] * 3]
    assert overruled(table, given) == {"features": ["2D-TAN, spans"]}


@pytest.mark.parametrize(
    ("name", "given", "rows"),
    [
        ("apgn-7", {"balanced": "false"}, "'unbalanced' and 'balanced'"),
        ("apgn-6", {"transformer": True}, "'GRU' and 'Transformer'"),
        ("mhst-5", {"visual": "0"}, "'linguistic only' and 'both'"),
    ],
)
def test_a_setting_that_merges_two_rows_is_refused(name, given, rows):
    with pytest.raises(InputError, match=f"{rows} would be the same run"):
        refuse_merged_rows(TABLES[name], given)


def test_rows_that_were_written_alike_may_stay_so():
    refuse_merged_rows(TABLES["apgn-9"], {"graph_layers": 2})
