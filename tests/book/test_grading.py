"""A real round of nbgrader: generate, submit, autograde."""

import os
import re
from contextlib import suppress

import nbformat
import pytest
from jupyter_core.application import NoStart
from nbgrader.api import Gradebook
from nbgrader.apps import NbGraderApp
from support import BIN, ROOT, tsl

SOURCE = ROOT / "nbs/_labs"
SLIPS = {  # for each lab: a plausible mistake, and the one check that it must fail
    "lab1_scores": ("> threshold", ">= threshold", "video_recall"),
    "lab2_encoders": (
        "scores.softmax(dim=1).mT",
        "scores.softmax(dim=2).mT",
        "clip_to_clip",
    ),
    "lab3_proposals": (
        "left.maximum(right)).sqrt()",
        "left.maximum(right))",
        "centredness",
    ),
    "lab4_graph": (
        "p @ theta_2, -torch.inf)",
        "p @ theta_2, 0)",
        "neighbours_only",
    ),
    "lab5_tree": ("[a:b].mean() >= bar", "[a:b].max() >= bar", "prune"),
    "lab6_one_frame": ("std(ddof=1)", "std()", "paired_gain"),
}


def solutions(lab):
    """The lines of each task, by its id, with no markers."""
    return {
        cell.metadata.nbgrader.grade_id: re.sub(
            r" *# (BEGIN|END) SOLUTION\n?", "", cell.source
        )
        for cell in nbformat.read(SOURCE / f"{lab}.ipynb", 4).cells
        if cell.metadata.get("nbgrader", {}).get("solution")
    }


def nbgrader(*arguments):
    """Run one of its commands, without the seconds that importing it takes."""
    app = NbGraderApp.instance()
    try:
        app.initialize(list(arguments))
        with suppress(NoStart):  # how it ends after a subcommand
            app.start()
    finally:
        app.reset()


def submit(book, answers, folder):
    """Hand in a lab with these answers."""
    for cell in book.cells:
        task = cell.metadata.get("nbgrader", {}).get("grade_id")
        cell.source = answers.get(task, cell.source)
        # An experiment has only to run, so its models may be poor.
        cell.source = cell.source.replace("epochs=2,", "epochs=1, width=8,")
    folder.mkdir(parents=True)
    nbformat.write(book, folder / f"{folder.name}.ipynb")


def drop_experiments(book):
    """Keep the first cell of code, the tasks and the checks."""
    setup, *rest = (cell for cell in book.cells if cell.cell_type == "code")
    book.cells = [setup, *(c for c in rest if "nbgrader" in c.metadata)]


def marks(course, student, lab):
    with Gradebook(f"sqlite:///{course}/gradebook.db", "tsl") as gradebook:
        graded = gradebook.find_submission_notebook(lab, lab, student)
        return {grade.name: grade.score for grade in graded.grades}


def errors(course, student, lab):
    path = course / "autograded" / student / lab / f"{lab}.ipynb"
    return [
        (output.ename, output.evalue)
        for cell in nbformat.read(path, 4).cells
        for output in cell.get("outputs", [])
        if output.output_type == "error"
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Object of type:Warning:nbgrader.api")
@pytest.mark.parametrize("lab", SLIPS)
def test_grading(lab, tmp_path, monkeypatch):
    course = tmp_path / "course"
    tsl("labs", "--source", SOURCE, "--course", course)
    tsl("labs", "--source", SOURCE, "--out", tmp_path / "handed")
    monkeypatch.chdir(course)
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)

    nbgrader("generate_assignment", lab)
    old, new, slipped = SLIPS[lab]
    right = solutions(lab)
    students = {
        "right": right,
        "idle": {},
        "slip": right | {slipped: right[slipped].replace(old, new)},
    }
    released = nbformat.read(course / "release" / lab / f"{lab}.ipynb", 4)
    for student, answers in students.items():
        book = nbformat.read(tmp_path / "handed" / f"{lab}.ipynb", 4)
        assert [c.source for c in book.cells] == [
            c.source for c in released.cells
        ]
        if student != "right":  # they earn no marks, and one run shows them
            drop_experiments(book)
        submit(book, answers, course / "submitted" / student / lab)
    nbgrader("autograde", lab)

    full = marks(course, "right", lab)
    assert sum(full.values()) == 10
    assert marks(course, "idle", lab) == dict.fromkeys(full, 0)
    assert marks(course, "slip", lab) == full | {f"check_{slipped}": 0}
    assert errors(course, "right", lab) == []  # the experiments run too
    kind, hint = errors(course, "slip", lab)[0]
    assert kind == "NotYet"
    assert not hint.startswith(("Expected", "The shape", "The values"))
