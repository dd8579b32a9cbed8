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
    from tsl_nb.book.labs import write_course, write_labs

    if course:
        write_course(source, course)
    print(*[course] if course else write_labs(source, out), sep="\n")
