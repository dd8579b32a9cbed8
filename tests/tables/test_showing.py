import pytest

from tsl_nb.tables.collecting import collect
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.planning import find_table
from tsl_nb.tables.remarks import caveat
from tsl_nb.tables.rows import departures
from tsl_nb.tables.run import table_text
from tsl_nb.tables.showing import (
    as_csv,
    as_latex,
    as_markdown,
    cells,
    save,
    table_plot,
)

MADE_UP = [{"R@1,IoU=0.5": v, "R@1,IoU=0.7": v, "mIoU": v} for v in (10, 12)]


@pytest.fixture
def outcome():
    return Outcome(
        table=find_table("apgn-7"),
        given={"dataset": "shapes"},
        generated=True,
        scores={"balanced": MADE_UP},
        blind={"constant window": MADE_UP[0]},
        failures={"unbalanced": "out of memory"},
    )


def test_ours_stand_beside_the_published_figures(outcome):
    shown = cells(outcome).set_index("row")
    assert shown.loc["balanced", "mIoU"] == "11.0 ± 1.4"
    assert shown.loc["unbalanced", "seeds"] == "failed"
    assert shown.loc["unbalanced", "R@1 0.5, published"] == "46.88"
    assert "not comparable" in caveat(outcome)
    assert "generated" in caveat(outcome)


def test_published_columns_keep_the_order_of_the_measures():
    table = find_table("apgn-1")  # its first row lacks some figures
    expected = [
        f"{m.replace(',IoU=', ' ')}, published" for m in table.measures
    ]
    assert list(cells(Outcome(table=table)))[-4:] == expected


def test_a_blind_baseline_does_not_replace_a_row_of_its_name(outcome):
    outcome.blind = {"balanced": MADE_UP[0]}
    assert list(cells(outcome)["mIoU"]) == ["", "11.0 ± 1.4", "10.0"]


def test_a_setting_that_no_row_took_is_not_said_to_have_run(outcome):
    outcome.given, outcome.generated = {"features": "mine"}, False
    outcome.overruled = {"features": ["unbalanced", "balanced"]}
    said = "These rows keep their own features: unbalanced; balanced."
    assert caveat(outcome) == said


def test_a_spreadsheet_says_when_its_scores_are_on_val(outcome):
    outcome.split = "val"
    assert "Scored on val." in as_csv(outcome)


@pytest.mark.parametrize(
    ("ending", "escaped"),
    [
        (".csv", "'=1+1 <b>"),
        (".md", r"=1+1 \<b\>\$5 \& 50%\|\\input"),
        (".tex", r"\$5 \& 50\%$|$\textbackslash{}input"),
    ],
)
def test_each_file_escapes_names_and_carries_the_caveat(
    outcome, tmp_path, ending, escaped
):
    outcome.blind["=1+1 <b>$5 & 50%|\\input"] = MADE_UP[0]
    save(outcome, tmp_path / "t")
    assert Outcome.load(tmp_path / "t.json") == outcome
    written = (tmp_path / f"t{ending}").read_text(encoding="utf-8")
    assert escaped in written
    assert "not comparable" in written and "out of memory" in written


def test_the_plot_warns_of_another_setup(outcome):
    ours, published, _ = table_plot(outcome).data
    assert published.name == "published, other setup"
    assert list(ours.x) == [11] and list(ours.y) == [1]


def outputs(outcome):
    """The text of every way in which a table is shown."""
    plot = table_plot(outcome).to_json().replace(r"\u003cbr\u003e", " ")
    shows = (as_csv, as_markdown, as_latex, table_text)
    return [plot, *(show(outcome) for show in shows)]


def test_every_output_marks_a_row_that_did_not_train(outcome):
    assert not any("did not train" in text for text in outputs(outcome))
    outcome.to_beat = {"balanced": 11}
    assert all("did not train" in text for text in outputs(outcome))
    assert outcome.model_dump()["did_not_train"] == ["balanced"]
    assert not len(table_plot(outcome).data[0].x)


def test_every_output_names_cross_validation(outcome):
    outcome.folds = {"balanced": 3, "unbalanced": 3}
    for text in outputs(outcome):
        assert "cross-validation over train and val" in text


def test_every_output_names_batches_as_a_departure():
    table, given = find_table("mhst-7"), {"batch_size": "32"}
    outcome = collect(table, given, [])
    said = "Departure from the published recipe: batches of 32 in place of 1."
    for text in [*outputs(outcome), outcome.model_dump_json()]:
        assert said in text
    assert not departures(table, {"batch_size": "1"})
    wstan, mhst = departures(find_table("mhst-1"), given)  # the rest have 32
    assert "of 4 (WSTAN, videos)" in wstan and "of 1 (MHST, one frame)" in mhst
