"""Turns one notebook into both the students' lab and the key that grades it.

A lab's source is an ordinary nbgrader notebook, with its solutions and hidden
tests between markers. nbgrader's own steps take those out. The teaching guide
has the commands.
"""

import re
import shutil
from pathlib import Path
from typing import Any

import nbformat

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.cache import digest
from tsl_nb.data.files import read_text, write_text

# nbgrader's preprocessors, in the order in which they make an assignment.
STEPS = (
    "LockCells",
    "ClearSolutions",
    "ClearOutput",
    "CheckCellMetadata",
    "ClearHiddenTests",
    "ComputeChecksums",
)
MARKER = re.compile(r"(begin|end)[\W_]*(solution|hidden)", re.IGNORECASE)
COURSE = """c = get_config()
c.CourseDirectory.course_id = "tsl"
c.Execute.timeout = 300  # seconds; the first lab to be graded trains a model
"""


def read_notebook(path: Path) -> Any:
    """The notebook in a file."""
    try:
        return nbformat.reads(read_text(path), 4)  # type: ignore[no-untyped-call]
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path}: is not a notebook ({error})") from None


def student_version(path: Path) -> Any:
    """A lab with no solution, hidden test or output."""
    lab = read_notebook(path)
    steps = needs("nbgrader.preprocessors", "labs")
    try:
        for step in STEPS:
            lab, _ = getattr(steps, step)().preprocess(lab, {})
    except Exception as error:  # nbgrader has no one kind of error
        raise InputError(f"{path}: {error}") from None
    # nbgrader passes over a misspelt marker, and the solution would go out.
    for number, cell in enumerate(lab.cells, start=1):
        if left := MARKER.search(cell.source):
            raise InputError(
                f"{path}, cell {number}: {left[0]!r} is no marker that nbgrader knows. "
                "Write BEGIN SOLUTION and END SOLUTION, or BEGIN and END HIDDEN TESTS"
            )
    return lab


def lab_sources(source: Path) -> list[Path]:
    """The labs in a folder."""
    if not (paths := sorted(source.glob("[!.]*.ipynb"))):
        raise InputError(f"{source}: holds no notebooks")
    return paths


def cells_hash(lab: Any) -> str:
    """Changes with the text of any cell, but not when the lab is only run."""
    return digest([cell.source for cell in lab.cells])


def write_labs(source: Path, out: Path) -> list[Path]:
    """Write the student version of every lab in `source`.

    Students work in these files. Each notes a hash of its cells as handed out,
    and one that no longer matches is never replaced.
    """
    labs = {
        out / path.name: student_version(path) for path in lab_sources(source)
    }
    for path in filter(Path.exists, labs):
        old = read_notebook(path)
        if old.metadata.get("handed_out") != cells_hash(old):
            raise InputError(
                f"{path}: holds somebody's work. Move it away, or write elsewhere"
            )
    out.mkdir(parents=True, exist_ok=True)
    for path, lab in labs.items():
        lab.metadata["handed_out"] = cells_hash(lab)
        write_text(path, nbformat.writes(lab))  # type: ignore[no-untyped-call]
    return list(labs)


def write_course(source: Path, course: Path) -> None:
    """Lay out a new nbgrader course, with an assignment for each lab."""
    paths = lab_sources(source)
    if course.exists() and any(course.iterdir()):
        raise InputError(f"{course}: is not empty")
    for path in paths:
        folder = course / "source" / path.stem
        folder.mkdir(parents=True)
        shutil.copy(path, folder)
    write_text(course / "nbgrader_config.py", COURSE)
