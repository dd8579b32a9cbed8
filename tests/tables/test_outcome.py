import shutil

import pytest
from support import ROOT, TINY, write_dataset

from tsl_nb import train
from tsl_nb.tables.outcome import Outcome, collect
from tsl_nb.tables.planning import plan
from tsl_nb.tables.showing import (
    as_markdown,
    cells,
    save,
    table_plot,
    verdicts,
)


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("nbs/results/*-*.json")), ids=lambda p: p.stem
)
def test_the_books_results_load(path):
    assert "over seeds, on test." in as_markdown(Outcome.load(path))


def test_rows_on_other_data_are_kept_apart(tmp_path, table_of):
    first = write_dataset(tmp_path / "a/shapes", (8, 3, 3))
    second = write_dataset(tmp_path / "b/shapes", (6, 3, 3))
    (second / "test.json").unlink()
    copy = shutil.copytree(first, tmp_path / "copy")
    rows = {"first": first, "second": second, "copy": copy}
    table = table_of(
        {name: {"dataset": str(path)} for name, path in rows.items()},
        claims=[("first", "second"), ("first", "copy")],
    )
    given = TINY | {"epochs": 1, "word_vectors": "learned"}
    planned = plan(table, 1, given, tmp_path / "runs")
    runs = [train(run.folder, **run.settings) for run in planned[:2]]
    outcome = collect(table, given, planned)

    assert not outcome.generated
    assert outcome.blind == {
        f"{name}, shapes of {row}": run.metrics["baselines"][name]
        for row, run in zip(rows, runs)
        for name in ("constant window", "sentence only")
    }
    splits = ["test", "val", "test", "test", "test", "val", "val"]
    assert list(cells(outcome)["scored on"]) == splits
    assert "val: second" in table_plot(outcome).layout.yaxis.ticktext
    assert list(verdicts(outcome)["verdict"]) == [
        "not comparable",
        "the same run",
    ]

    save(outcome, tmp_path / "t")
    assert Outcome.load(tmp_path / "t.json") == outcome
    for ending in ("json", "csv", "md", "tex"):
        written = (tmp_path / f"t.{ending}").read_text(encoding="utf-8")
        assert str(tmp_path) not in written and "on test." not in written
        assert ending == "json" or "The same run: first; copy." in written
