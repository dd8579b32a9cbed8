"""`tsl labs`, which stands behind `make labs`."""

from pathlib import Path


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
