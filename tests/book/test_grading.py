"""A real round of nbgrader: generate, submit, autograde."""

import os
import re

import nbformat
import pytest
from nbgrader.api import Gradebook
from support import BIN, ROOT, shell, tsl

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


@pytest.mark.slow
@pytest.mark.parametrize("lab", SLIPS)
def test_grading(lab, tmp_path):
    course = tmp_path / "course"
    tsl("labs", "--source", SOURCE, "--course", course)
    tsl("labs", "--source", SOURCE, "--out", tmp_path / "handed")
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def nbgrader(*arguments):
        done = shell("nbgrader", *arguments, cwd=course, env=env)
        assert done.returncode == 0, done.stderr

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
        for cell in book.cells:
            cell.source = answers.get(
                cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source
            )
        (folder := course / "submitted" / student / lab).mkdir(parents=True)
        nbformat.write(book, folder / f"{lab}.ipynb")
    nbgrader("autograde", lab)

    with Gradebook(f"sqlite:///{course}/gradebook.db", "tsl") as grades:
        marks = {
            student: {
                g.name: g.score
                for g in grades.find_submission_notebook(
                    lab, lab, student
                ).grades
            }
            for student in students
        }
    assert sum(marks["right"].values()) == 10 and not any(
        marks["idle"].values()
    )
    assert marks["slip"] == marks["right"] | {f"check_{slipped}": 0}

    def errors(student):
        graded = nbformat.read(
            course / "autograded" / student / lab / f"{lab}.ipynb", 4
        )
        shown = (
            output
            for cell in graded.cells
            for output in cell.get("outputs", [])
        )
        return [
            output.evalue for output in shown if output.output_type == "error"
        ]

    assert errors("right") == []  # the plots and the experiment run too
    assert not errors("slip")[0].startswith(
        ("Expected", "The shape", "The values")
    )  # a hint
