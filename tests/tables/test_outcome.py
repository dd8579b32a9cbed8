import shutil
import statistics

import pytest
from support import ROOT, TINY, edit_json, write_dataset

from tsl_nb import train
from tsl_nb.tables.collecting import collect
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.planning import plan
from tsl_nb.tables.showing import (
    as_markdown,
    cells,
    save,
    table_plot,
    verdicts,
)


@pytest.mark.parametrize(
    "path",
    sorted(
        [
            *ROOT.glob("nbs/results/*.json"),
            *ROOT.glob("tests/stored/tables-0.2/*"),
        ]
    ),
    ids=lambda p: p.stem,
)
def test_the_books_results_load(path):
    outcome = Outcome.load(path)
    where = "held-out folds" if outcome.folds else "test"
    assert f"over seeds, on {where}." in as_markdown(outcome)
    assert table_plot(outcome).data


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


def test_folds_are_pooled(tmp_path, table_of):
    data = write_dataset(tmp_path / "data", (8, 3, 2))
    table = table_of({"a": {}, "b": {"graph_layers": 0}}, claims=[("a", "b")])
    given = TINY | {"dataset": data, "epochs": 1, "folds": "2"}
    planned = plan(table, 1, given, tmp_path / "runs")
    assert str(planned[1]) == "a, seed 0, fold 1"
    runs = [train(run.folder, **run.settings) for run in planned]
    outcome = collect(table, given, planned)

    def mean(scores):  # the folds have 6 and 5 videos
        return statistics.fmean([s["mIoU"] for s in scores], [6, 5])

    a, b = (mean(r.metrics["test"] for r in runs[i : i + 2]) for i in (0, 2))
    blind = mean(r.metrics["baselines"]["sentence only"] for r in runs[:2])
    assert outcome.values("a", "mIoU") == [round(a, 3)]
    assert outcome.blind["sentence only"]["mIoU"] == pytest.approx(blind)
    (gain,) = outcome.gains
    assert (gain.mean, gain.sentences, gain.videos) == (
        round(a - b, 3),
        22,
        11,
    )
    assert "luck of the videos only" in as_markdown(outcome)
    written = outcome.model_dump_json()
    assert "cross-validation over train and val" in written
    assert "opens" not in written and "train0" not in written

    shutil.rmtree(planned[3].folder)
    outcome = collect(table, given, planned)
    assert list(outcome.scores) == ["a"] and list(outcome.failures) == ["b"]

    def move(videos):
        for video in videos.values():
            video["timestamps"] = [[0, 20], [1, 20]]

    edit_json(data / "train.json", move)
    assert "data changed" in collect(table, given, planned).failures["a"]
