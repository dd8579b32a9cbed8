"""How files name a pretrained model.

A model is a name on the Hugging Face hub, or a folder. In memory a folder is
an absolute path. In a file, which people share, it is relative to that file.
"""

from pathlib import Path
from typing import Any

from tsl_nb.data.places import is_place, located, portable


def for_file(description: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A model's description, as a file in `folder` holds it."""
    name = description.get("name")
    if isinstance(name, str) and Path(name).is_absolute():
        return description | {"name": portable(name, folder)}
    return description


def from_file(description: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The inverse of `for_file`."""
    name = description.get("name")
    if isinstance(name, str) and is_place(name):
        return description | {"name": str(located(name, folder))}
    return description
