"""Grading a folder of submissions, in real kernels; and nbgrader's own round."""

import csv
import json
import os
import re
from contextlib import suppress

import nbformat
import psutil
import pytest
from jupyter_core.application import NoStart
from nbformat.v4 import new_code_cell, new_notebook
from support import BIN, ROOT, posix, tsl

from tsl_nb.book.grading import points
from tsl_nb.book.kernels import Outcome
from tsl_nb.book.labs import student_version
from tsl_nb.book.submissions import Cell, handed_in, students, to_run

SOURCE = ROOT / "nbs/_labs"


def answer(name, body):
    marks = {"grade_id": name, "solution": True, "grade": False}
    return Cell(f"def {name}(x):\n    {body}", marks | {"locked": False})


def check(name, source, worth):
    marks = {"grade_id": f"check_{name}", "grade": True, "solution": False}
    marks |= {"points": worth, "locked": True}
    return Cell(f"# Check {name}\n{source}", marks)


def solved(body):
    return f"# BEGIN SOLUTION\n    {body}\n    # END SOLUTION"


OPENING = Cell("import os, signal, warnings")
DOUBLE, NEGATE = (
    answer("double", "return x + x"),
    answer("negate", "return -x"),
)
FIRST = check("double", "assert double(3) == 6", 2)
SECOND = check("negate", "assert negate(3) == -3", 3)
LAB = [
    *(OPENING, answer("double", solved("return 2 * x")), FIRST),
    *(answer("negate", solved("return 0 - x")), SECOND, Cell("plot()")),
]


def write(path, cells):
    book = new_notebook(cells=[new_code_cell(cell.source) for cell in cells])
    for made, cell in zip(book.cells, cells):
        if cell.marks:
            made.metadata.nbgrader = cell.marks | {"schema_version": 3}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(book, path)


@pytest.fixture
def grade(tmp_path):
    """Grades `tmp_path / "in"` against `LAB`, and gives each student's row."""
    write(tmp_path / "source/lab9_sums.ipynb", LAB)

    def run(*options, source=tmp_path / "source"):
        out = tmp_path / "grades.csv"
        tsl(
            "grade",
            tmp_path / "in",
            "--source",
            source,
            "--out",
            out,
            *options,
        )
        with out.open(encoding="utf-8-sig", newline="") as file:
            return {row["student"]: row for row in csv.DictReader(file)}

    return run


def sources(cells):
    return [cell.source for cell in cells]


HELPER = Cell("two = 2")
WHOLE = [OPENING, DOUBLE, FIRST, NEGATE, SECOND]


@pytest.mark.parametrize(
    "work",
    [
        [*WHOLE, Cell("plot()")],
        [DOUBLE, NEGATE],
        [OPENING, FIRST, SECOND, DOUBLE, NEGATE],
        [OPENING, DOUBLE, Cell("", FIRST.marks), NEGATE, SECOND],
        [OPENING, DOUBLE, Cell("# Check double\npass"), NEGATE, SECOND],
        [Cell(cell.source) for cell in WHOLE],
    ],
    ids=["whole", "deleted", "moved", "emptied", "edited", "no metadata"],
)
def test_the_labs_own_checks_run_each_after_its_answer(work):
    cells = to_run(LAB, work)
    assert sources(cells) == sources(WHOLE)
    assert [cell for cell in cells if cell.is_check] == [FIRST, SECOND]


def test_a_students_own_cells_run_but_earn_nothing():
    forged = check("mine", "pass", 99)
    cells = to_run(LAB, [OPENING, DOUBLE, HELPER, forged, NEGATE])
    assert sources(cells[2:5]) == sources([HELPER, forged, FIRST])
    assert [cell for cell in cells if cell.is_check] == [FIRST, SECOND]


@pytest.mark.parametrize(
    ("outcome", "earned"),
    [
        (Outcome(), 2),
        (Outcome("AssertionError"), 0),
        (Outcome(value="0.5"), 0.5),
        (Outcome(value="'fine'"), 2),
        (Outcome(value="99"), 0),
    ],
)
def test_a_check_may_give_part_of_its_points(outcome, earned):
    assert points(FIRST, outcome) == earned


@pytest.mark.parametrize(
    "files",
    [
        ["s1.ipynb", "s2.ipynb.txt"],
        ["s1_lab9_sums.ipynb", "Lab9-s2.ipynb"],
        ["s1/lab9_sums.ipynb", "s2/final (2).ipynb"],
        ["lab9_sums/s1.ipynb", "lab8/s2.ipynb"],
        ["all/s1/lab9_sums/lab9_sums.ipynb", "all/s2/lab9_sums/x.ipynb"],
    ],
)
def test_a_student_is_known_by_a_file_or_a_folder(files, tmp_path):
    litter = ["__MACOSX/a.ipynb", ".ipynb_checkpoints/s1-checkpoint.ipynb"]
    for name in files + litter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = students(tmp_path, handed_in(tmp_path), ["lab8_x", "lab9_sums"])
    assert sorted(found.values()) == ["s1", "s2"]


def test_what_is_no_lab_scores_nothing_and_stays_text(grade, tmp_path):
    write(tmp_path / "in/other.ipynb", [HELPER])
    (tmp_path / "in/empty").mkdir()
    (tmp_path / "in/=1+1.ipynb").write_text("print(1)")
    (tmp_path / "in/007.ipynb").write_text(json.dumps({"cells": [1]}))
    (tmp_path / "in/scan.pdf").write_bytes(bytes(range(256)))
    rows = grade()
    assert {name: row["notes"] for name, row in rows.items()} == {
        "'007": "is not a notebook",
        "'=1+1": "is not a notebook",
        "empty": "holds no notebook",
        "other": "is none of the labs",
        "scan": "is not a notebook",
    }
    assert {row["points"] for row in rows.values()} == {"0"}
    with pytest.raises(SystemExit, match=r"grades\.csv: exists"):
        grade()


def test_the_students_versions_are_no_source(grade, tmp_path):
    write(tmp_path / "in/s1.ipynb", WHOLE)
    with pytest.raises(SystemExit, match="not a lab's source"):
        grade(source=tmp_path / "in")


@posix
@pytest.mark.slow
def test_an_accident_costs_only_its_own_task(grade, tmp_path):
    deaf = "signal.signal(signal.SIGINT, signal.SIG_IGN)\n    "
    accidents = {
        "hangs": deaf + "while True: print('x' * 999)",
        "crashes": "os._exit(1)",
        "grows": "big = b'x' * 500_000_000; signal.pause()",
        "asks": "return input()",
    }
    # The second answer needs a cell from before the accident, and warns.
    negate = answer("negate", "warnings.warn('!'); return x - two * x")
    for name, body in accidents.items():
        cells = [OPENING, HELPER, answer("double", body), FIRST, negate]
        write(tmp_path / f"in/{name}/work.ipynb", cells)
    (tmp_path / "in/asks/notes.txt").write_text("my notes")
    write(
        tmp_path / "in/quits.ipynb", [*WHOLE[:2], Cell("exit()"), *WHOLE[2:]]
    )
    before = set(psutil.Process().children())
    rows = grade("--seconds", 4, "--gigabytes", 0.4)
    assert set(psutil.Process().children()) <= before
    quits = rows.pop("quits")
    assert (quits["points"], quits["notes"]) == (
        "5",
        "exit(): it ended Python",
    )
    assert rows.keys() == accidents.keys()
    for row in rows.values():
        assert (row["task 1"], row["task 2"], row["out of"]) == ("0", "3", "5")
    assert "check_double: it took over 4 s" in rows["hangs"]["notes"]
    assert "it crashed Python" in rows["crashes"]["notes"]
    assert "it took over 0.4 GB" in rows["grows"]["notes"]


def nbgrader(*arguments):
    """Run one of its commands, without the seconds that importing it takes."""
    from nbgrader.apps import NbGraderApp

    app = NbGraderApp.instance()
    try:
        app.initialize(list(arguments))
        with suppress(NoStart):  # how it ends after a subcommand
            app.start()
    finally:
        app.reset()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Object of type:Warning:nbgrader.api")
def test_nbgrader_and_tsl_grade_agree_on_a_lab(grade, tmp_path, monkeypatch):
    lab, course = "lab1_scores", tmp_path / "course"
    tsl("labs", "--source", SOURCE, "--course", course)
    monkeypatch.chdir(course)
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    nbgrader("generate_assignment", lab)

    book = student_version(SOURCE / f"{lab}.ipynb")
    released = nbformat.read(course / f"release/{lab}/{lab}.ipynb", 4)
    assert sources(book.cells) == sources(released.cells)
    key = nbformat.read(SOURCE / f"{lab}.ipynb", 4)
    for cell, original in zip(book.cells, key.cells, strict=True):
        if "YOUR CODE" in cell.source:
            cell.source = re.sub(r" *# \w+ SOLUTION", "", original.source)
        # A slip that only a hidden test finds; and a right answer that warns.
        cell.source = cell.source.replace(
            "cue in sentence.split()", "cue in sentence"
        ).replace("taken = []", "taken = []; np.log(-1)")
    for folder in (course / "submitted", tmp_path / "in"):
        (folder / f"s1/{lab}").mkdir(parents=True)
        nbformat.write(book, folder / f"s1/{lab}/{lab}.ipynb")

    nbgrader("autograde", lab)
    nbgrader("export")
    with (course / "grades.csv").open() as file:
        (theirs,) = csv.DictReader(file)
    ours = grade(source=SOURCE)["s1"]
    assert float(theirs["score"]) == float(ours["points"]) == 8
    assert (ours["lab"], ours["task 4"]) == (lab, "0")
