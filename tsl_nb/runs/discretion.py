"""Errors and warnings that a saved notebook may keep.

People share executed notebooks, and a traceback or a warning names the files of
the user's data and of their Python environment. In a terminal it stays as it is,
since there the whole path is what one needs.
"""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tsl_nb.data.places import without_places
from tsl_nb.data.workspace import in_notebook, say


def hide_places(error: BaseException) -> None:
    """Take the paths out of an error's message, and of its traceback as shown."""
    if isinstance(error, OSError):
        for name in ("filename", "filename2"):
            if path := getattr(error, name):
                setattr(error, name, without_places(str(path)))
    error.args = tuple(
        without_places(part) if isinstance(part, str) else part
        for part in error.args
    )
    if not hasattr(error, "_render_traceback_"):  # which IPython asks for
        text = without_places("".join(traceback.format_exception(error)))
        vars(error)["_render_traceback_"] = text.splitlines


def show_warning(message: Any, category: type, *_: Any, **__: Any) -> None:
    say(f"warning  {category.__name__}: {message}")


@contextmanager
def discreet() -> Iterator[None]:
    """In a notebook, keep paths out of the block's errors and warnings."""
    if not in_notebook():
        yield
        return
    usual, warnings.showwarning = warnings.showwarning, show_warning
    try:
        yield
    except BaseException as error:
        hide_places(error)
        raise
    finally:
        warnings.showwarning = usual
