"""From notebooks to pages."""

import json
import re

import nbformat
import pytest
from support import ROOT

from tools.site import search
from tools.site.build import build_site, page_names, trainers_first
from tools.site.executing import execute
from tools.site.indexes import code_and_check, departures
from tools.site.keeping import outputs, stamp, try_out
from tools.site.pages import PLOT, alternative_text, page, show_output
from tools.site.prose import for_the_site, side_by_side
from tools.site.quarto import find_quarto, project, sidebar
from tsl_nb import InputError
from tsl_nb.running.plots import lines

BOOK = ROOT / "nbs"


@pytest.fixture
def run(pool, tmp_path):
    """The outputs of a notebook of these cells."""

    def run(*sources, how=execute):
        new = nbformat.v4.new_code_cell
        cells = [new(s, id=f"c{n}") for n, s in enumerate(sources)]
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
    skipped, shown = run(claim, "1", how=try_out)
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
    code = ["#| default_exp a", "#| exports b.c\nx = 1", "assert x"]
    code += ["#| export\nimport a", "import b", "#| export\ny = 1"]
    code += ["#| hide\nsecret = 1"]
    cells = [{"cell_type": "markdown", "source": title}] + [
        {"cell_type": "code", "id": n, "source": source, "outputs": []}
        for n, source in enumerate(code, start=1)
    ]
    text = page(cells)
    assert "(../c/d.html#e)" in text and "#|" not in text
    assert "secret" not in text
    assert re.findall("<summary>(.*?)<", text) == ["Imports", "Library code"]
    assert text.count("</details>") == 2
    assert "#cell-2 .library" in text and "#cell-3 .check" in text


def test_the_indexes_come_from_the_chapters():
    assert "/02_scores.ipynb#cell-" in code_and_check(BOOK, "is_hit")
    with pytest.raises(LookupError):
        code_and_check(BOOK, "no_such_function")
    assert "Neither paper crops its videos" in departures(BOOK)


def test_without_quarto_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("QUARTO", "no-such-program")
    with pytest.raises(InputError, match="the site needs Quarto"):
        find_quarto()


def test_chapters_that_train_go_first(tmp_path):
    calls = ["1", 'lab_example("a")', 'lab_example("a")', 'lab_run("b", c=1)']
    paths = [tmp_path / f"{n}.ipynb" for n in range(4)]
    for path, call in zip(paths, calls):
        path.write_text(json.dumps(call))
    assert trainers_first(paths) == [paths[n] for n in (1, 3, 0, 2)]


def test_outputs_are_kept_until_the_notebook_changes(run):
    drawn = "import uuid; uuid.uuid4()"
    first = run(drawn, how=outputs)
    assert run(drawn, how=outputs) == first
    tested = run(drawn, how=try_out)  # a test always runs it
    assert first != tested == run(drawn, how=outputs)
    assert run(drawn + " ", how=outputs) != tested


def test_a_stamp_follows_the_code_and_the_data(tmp_path):
    names = ["tsl_nb/a/b.py", "nbs/c.json", "constraints.txt", "nbs/d.ipynb"]
    for name in [*names, "nbs/own.ipynb", "nbs/map.ipynb"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("tools.site" * ("map" in name))

    def follows(notebook, name):
        before = stamp(tmp_path / notebook, tmp_path)
        with (tmp_path / name).open("a") as file:
            file.write("1")
        return stamp(tmp_path / notebook, tmp_path) != before

    assert [follows("nbs/own.ipynb", n) for n in names] == [1, 1, 1, 0]
    assert follows("nbs/map.ipynb", "nbs/d.ipynb")


@pytest.mark.parametrize(
    ("tex", "parts"),
    [
        (r"a = 1, \qquad b = 2,\quad c", ["a = 1,", "b = 2,", "c"]),
        (r"a \quad b", [r"a \quad b"]),
        (r"\left(a \qquad b\right)", [r"\left(a \qquad b\right)"]),
        (r"\frac{a \qquad b}{c} \qquad d", [r"\frac{a \qquad b}{c}", "d"]),
    ],
)
def test_equations_part_only_where_they_stand_side_by_side(tex, parts):
    assert side_by_side(tex) == parts


def test_prose_keeps_its_tags_code_and_alternative_text():
    assert r"\text{(4)}" in for_the_site(r"$$a \tag{4}$$")
    assert for_the_site("`echo $$ $$`") == "`echo $$ $$`"
    assert 'fig-alt="A &quot;b&quot;"' in for_the_site('![A "b"](c.svg)')


def test_the_sidebar_lists_every_page_once():
    names = list(page_names(BOOK))
    bar = project(ROOT, dict.fromkeys(names, ""))["website"]["sidebar"]
    listed = re.findall(r"([\w/]+)\.html", str(bar))
    assert sorted(listed) == sorted(names)
    with pytest.raises(InputError, match="no notebook guides/gone"):
        sidebar(["guides/gone"], {"guides/here": "Here"})


def test_a_word_that_names_no_page_is_refused(monkeypatch):
    monkeypatch.setenv("QUARTO", "python")
    monkeypatch.setattr("shutil.which", str)
    with pytest.raises(InputError, match="'nonesuch' in its path"):
        build_site(ROOT, ["nonesuch"])


def test_names_and_equations_get_entries_that_a_rebuild_replaces(tmp_path):
    rows = "| `tsl score A B` | marks <b> |\n| `crop` | 1 |\n| `crop` | 2 |"
    text, names = search.indexed("guides/reference", "Reference", rows)
    assert [e["section"] for e in names] == ["tsl score", "score", "crop"]
    assert text.count("{#name-crop}") == 1 and "<" not in str(names)

    rows = "\n## APGN\n\n| 4 | a loss | [`f`](../a/b.html#cell-1) | [B](c) |"
    _, (equation,) = search.indexed("guides/equations", "", rows)
    assert equation["title"] == "APGN Eq. 4"
    assert equation["href"] == "a/b.html#cell-1"

    index = tmp_path / "search.json"
    search.update(index, [], [*names, equation])
    search.update(index, ["guides/reference"], names[:1])
    assert json.loads(index.read_text()) == [names[0], equation]
