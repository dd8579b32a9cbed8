"""The one kind of error that a user can fix.

The command line prints an `InputError`'s message and nothing else. Any other
exception is a fault of ours, and keeps its traceback.
"""

import importlib
from typing import Any


class InputError(ValueError):
    """Something wrong with a file, a setting or an argument, in one line."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))

    def _render_traceback_(self) -> list[str]:
        """Jupyter and papermill show this in place of a traceback."""
        return [f"InputError: {self}"]


def needs(module: str, extra: str = "video") -> Any:
    """Import a module of an extra, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f'this needs {module}. Install it with: pip install "tsl_nb[{extra}]"'
        ) from None
