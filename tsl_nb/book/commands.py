"""`tsl labs`, which stands behind `make labs`, and `tsl grade`."""

from pathlib import Path

from tsl_nb.base.errors import InputError


def labs(
    *,
    source: Path = Path("nbs/_labs"),
    out: Path = Path("_labs"),
    course: Path | None = None,
) -> None:
    """Write the labs for students, with no solutions or hidden tests.

    Parameters
    ----------
    source
        The folder of lab sources: ours, or your private ones.
    out
        Where the students' versions go.
    course
        Instead, lay out a new nbgrader course here. It holds the solutions.
    """
    # Imported here, so that the other commands start without nbformat.
    from tsl_nb.book.labs import write_course, write_labs

    if course:
        write_course(source, course)
        print(course)
    else:
        print(*write_labs(source, out), sep="\n")


def grade(
    folder: Path,
    *,
    source: Path = Path("nbs/_labs"),
    out: Path = Path("grades.csv"),
    seconds: float = 60,
    gigabytes: float = 4,
) -> None:
    """Grade students' labs into a CSV file. This runs their code, as you.

    Parameters
    ----------
    folder
        What was handed in: a file or a folder for each student.
    source
        The folder of lab sources from which the labs were handed out.
    out
        A new file for the grades.
    seconds
        The time that one cell may take.
    gigabytes
        The memory that a submission may take.
    """
    from tsl_nb.book.grading import grade_folder, write_grades
    from tsl_nb.book.kernels import Limits

    if not (seconds > 0 and gigabytes > 0):
        raise InputError("seconds and gigabytes must be above 0")
    if out.exists():  # it may hold marks that were added by hand
        raise InputError(f"{out}: exists. Move it away, or write elsewhere")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_grades(out, grade_folder(folder, source, Limits(seconds, gigabytes)))
    print(out)
