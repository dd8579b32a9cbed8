"""One bar, with the time left, for all the videos that a call has to embed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tsl_nb.base.errors import InputError
from tsl_nb.data.workspace import Bar, say, terminal
from tsl_nb.videos.containers import opened
from tsl_nb.videos.frames import MAX_SECONDS
from tsl_nb.videos.notes import row_count

FORM = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"


def stated_rows(path: Path, fps: float) -> int:
    """A guess at a video's rows from its header, which is quick to read."""
    with suppress(InputError), opened(path) as (file, _):
        return row_count(min((file.duration or 0) / 1e6, MAX_SECONDS), fps)
    return 0


class Progress:
    """It counts frames. Work that proves needless comes off the total."""

    def __init__(self, paths: Iterable[Path], fps: float) -> None:
        self.left = {path: stated_rows(path, fps) for path in paths}
        self.finished = 0
        # A log file or a saved notebook keeps every redraw, so it gets few.
        wait = 1 if terminal().isatty() else 20
        self.bar = Bar(
            total=sum(self.left.values()),
            leave=False,
            file=terminal(),
            mininterval=wait,
            delay=wait,
            miniters=1,
            smoothing=0,  # still stretches would make a recent rate jump
            bar_format=FORM,
        )

    def add(self, rows: int) -> None:
        self.bar.total = (self.bar.total or 0) + rows

    def expect(self, path: Path, rows: int) -> None:
        """Correct the guess of how many rows a video still needs."""
        self.add(rows - self.left.get(path, 0))
        self.left[path] = rows

    def advance(self, path: Path, rows: int) -> None:
        """Count rows that were just embedded."""
        self.left[path] -= rows
        number, count = self.finished + 1, self.finished + len(self.left)
        self.bar.set_description_str(
            f"embedding video {number} of {count}", refresh=False
        )
        self.bar.update(rows)

    @contextmanager
    def working_on(self, path: Path) -> Iterator[None]:
        """However the block ends, the video needs no more time."""
        try:
            yield
        finally:
            if path in self.left:
                self.add(-self.left.pop(path))
                self.finished += 1

    def say(self, line: str) -> None:
        """Print a line of its own. The next redraw brings the bar back."""
        if terminal().isatty():
            self.bar.clear()
        say(line)

    def close(self) -> None:
        self.bar.close()
