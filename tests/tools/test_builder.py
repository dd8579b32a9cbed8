"""From notebooks to pages."""

import json

import nbformat
import pytest
from support import ROOT

from tools.site.build import find_quarto, trainers_first
from tools.site.executing import execute, notebooks, rehearse
from tools.site.indexes import code_and_check, departures
from tools.site.pages import PLOT, alternative_text, page, show_output
from tsl_nb import InputError
from tsl_nb.running.plots import lines

BOOK = ROOT / "nbs"


@pytest.fixture
def run(pool, tmp_path):
    """The outputs of a notebook of these cells."""

    def run(*sources, how=execute):
        cells = list(map(nbformat.v4.new_code_cell, sources))
        path = tmp_path / "a.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
        return [cell["outputs"] for cell in pool.submit(how, path).result()]

    return run


def test_outputs_come_back_and_nothing_else_survives(run):
    ((output,),) = run("import os; os.mark = 6 * 7; os.mark")
    assert output["data"]["text/plain"] == ["42"]
    with pytest.raises(RuntimeError, match="AssertionError"):
        run("import os; assert hasattr(os, 'mark')")


def test_a_rehearsal_leaves_out_only_the_claims_of_accuracy(run):
    claim = "#| accuracy\nassert False"
    skipped, shown = run(claim, "1", how=rehearse)
    assert shown and not skipped
    with pytest.raises(RuntimeError, match="AssertionError"):
        run(claim)


def test_a_figure_gets_words_and_text_stays_text():
    figure = json.loads(lines({"<b>APGN": [1, 2]}, "Epoch", "mIoU").to_json())
    said = alternative_text(figure, "It *rises*.\n\nNext paragraph.")
    assert said == "Plot of mIoU against Epoch: <b>APGN. It rises ."
    assert "<b>" not in show_output({"data": {PLOT: figure}}, "")
    assert "&lt;b&gt;" in show_output({"text": ["<b>"]}, "")


def test_a_page_marks_its_cells_and_links_to_pages():
    title = "# A: b\n\n> Why?\n\n[Next](../c/d.ipynb#e)"
    code = ["#| default_exp a", "#| exports\nx = 1", "assert x"]
    cells = [{"cell_type": "markdown", "source": title}] + [
        {"cell_type": "code", "id": n, "source": source, "outputs": []}
        for n, source in enumerate(code, start=1)
    ]
    text = page(cells, order=1)
    assert "(../c/d.md#e)" in text and "#|" not in text
    assert "#cell-2 .library" in text and "#cell-3 .check" in text


def test_the_indexes_come_from_the_chapters():
    assert "/02_scores.ipynb#cell-" in code_and_check(BOOK, "is_hit")
    with pytest.raises(LookupError):
        code_and_check(BOOK, "no_such_function")
    assert "As printed, Eq. 4 weights each class" in departures(BOOK)


def test_without_quarto_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("QUARTO", "no-such-program")
    with pytest.raises(InputError, match="the site needs Quarto"):
        find_quarto()


def test_chapters_that_train_go_first():
    order = trainers_first(notebooks(BOOK))
    assert sorted(order) == sorted(notebooks(BOOK))
    names = [path.stem for path in order]
    assert names.index("34_scdm") < names.index("02_scores")
