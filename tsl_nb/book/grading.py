"""Grades a folder of submissions, and writes the marks as a table.

The labs, their points and the rule for a check's score are nbgrader's. The
cells run in `kernels`, because nbgrader's own runner gives up on a whole
submission when one cell kills its kernel.
"""

import csv
import io
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from tsl_nb.base.errors import InputError, needs
from tsl_nb.book.kernels import Kernel, Limits, Outcome
from tsl_nb.book.labs import lab_sources, student_version
from tsl_nb.book.submissions import (
    Cell,
    handed_in,
    places,
    read_cells,
    students,
    to_run,
)
from tsl_nb.data.files import write_text
from tsl_nb.data.spreadsheets import as_text
from tsl_nb.data.workspace import say

PATIENCE = 10  # after so many time limits, only answers and checks still run

type Labs = Mapping[Path, Sequence[Cell]]


@dataclass
class Grade:
    """One row of the table."""

    student: str
    file: str
    lab: str = ""
    out_of: float = 0
    tasks: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def points(check: Cell, outcome: Outcome) -> float:
    """All of a check's points, none, or the part that its last line gives."""
    if outcome.fault:
        return 0
    most = float(check.marks["points"])
    if not outcome.value:
        return most
    output = NotebookNode(data={"text/plain": outcome.value})  # type: ignore[no-untyped-call]
    try:
        return needs("nbgrader.utils", "labs").get_partial_grade(output, most)
    except ValueError:  # more than the most
        return 0


def run_cells(
    cells: Sequence[Cell], files: Sequence[Path], limits: Limits
) -> Iterator[tuple[Cell, Outcome]]:
    """How each cell ends, in a scratch folder that holds copies of `files`."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        closing(Kernel(Path(folder), limits)) as kernel,
    ):
        for path in files:
            shutil.copyfile(path, Path(folder, path.name))
        deadline = time.monotonic() + PATIENCE * limits.seconds
        for cell in cells:
            if cell.is_answer or cell.name or time.monotonic() < deadline:
                yield cell, kernel.run(cell.source)


def grade_file(path: Path, labs: Labs, limits: Limits, grade: Grade) -> None:
    """Fill in the grade of one file."""
    work = read_cells(path)
    source = max(labs, key=lambda lab: len(places(labs[lab], work)))
    if not (found := places(lab := labs[source], work)):
        raise InputError(f"{path}: is none of the labs")
    checks = [cell for cell in lab if cell.is_check]
    grade.lab = source.stem
    grade.out_of = sum(float(check.marks["points"]) for check in checks)
    if missing := [check.name for check in checks if check not in found]:
        grade.notes.append(f"put back {', '.join(missing)}")
    files = [
        file
        for file in source.parent.glob("[!.]*")
        if file.is_file() and file.suffix != ".ipynb"
    ]
    outcomes = dict(run_cells(to_run(lab, work), files, limits))
    grade.tasks = [points(check, outcomes[check]) for check in checks]
    for cell, outcome in outcomes.items():
        graded = cell.is_check or cell.is_answer
        if outcome.stopped or (outcome.fault and graded):
            said = " ".join(outcome.fault[:300].split())
            grade.notes.append(f"{cell.name or cell.heading[:60]}: {said}")


def read_labs(source: Path) -> Labs:
    """The cells of each lab in a folder of sources."""
    labs = {}
    for path in lab_sources(source):
        student_version(path)  # refuses faulty markers and metadata
        labs[path] = read_cells(path)
        if not any("BEGIN SOLUTION" in cell.source for cell in labs[path]):
            raise InputError(
                f"{path}: holds no solution, so it is not a lab's source"
            )
    return labs


def grade_folder(folder: Path, source: Path, limits: Limits) -> list[Grade]:
    """A grade for each notebook, and for each student who has none."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    if not (paths := handed_in(folder)):
        raise InputError(f"{folder}: is empty")
    labs, grades = read_labs(source), []
    names = students(folder, paths, [lab.stem for lab in labs])
    for path, student in names.items():
        grade = Grade(student, path.relative_to(folder).as_posix())
        try:
            grade_file(path, labs, limits, grade)
            say(f"{grade.file!r}: {sum(grade.tasks):g} of {grade.out_of:g}")
        except InputError as error:
            grade.notes.append(str(error).removeprefix(f"{path}: "))
        grades.append(grade)
    counts = Counter((g.student, g.lab) for g in grades if g.lab)
    for grade in grades:
        if (count := counts[grade.student, grade.lab]) > 1:
            grade.notes.insert(0, f"one of {count} files for this lab")
    graded = {student for student, _ in counts}
    # A report or a picture beside a notebook is no submission.
    return [
        grade
        for grade in grades
        if grade.lab
        or grade.student not in graded
        or grade.file.lower().endswith(".ipynb")
    ]


def write_grades(path: Path, grades: Sequence[Grade]) -> None:
    """A CSV file in which names and notes stay text in a spreadsheet."""
    tasks = max(len(grade.tasks) for grade in grades)
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    numbered = [f"task {number + 1}" for number in range(tasks)]
    table.writerow(
        ["student", "lab", "points", "out of", *numbered, "file", "notes"]
    )
    for grade in grades:
        marks = [f"{mark:g}" for mark in grade.tasks]
        table.writerow([
            *map(as_text, [grade.student, grade.lab]),
            f"{sum(grade.tasks):g}",
            f"{grade.out_of:g}" if grade.lab else "",
            *marks,
            *[""] * (tasks - len(marks)),
            *map(as_text, [grade.file, " | ".join(grade.notes)]),
        ])  # fmt: skip
    # A file's name need not be Unicode.
    whole = text.getvalue().encode(errors="backslashreplace").decode()
    write_text(path, "\ufeff" + whole)
