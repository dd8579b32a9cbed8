import pytest

from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.planning import find_table
from tsl_nb.tables.showing import as_csv, caveat, cells, save, table_plot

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
