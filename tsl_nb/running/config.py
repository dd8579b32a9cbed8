"""Settings as a notebook meets them: its parameters, and the register of models."""

import re
from itertools import dropwhile, takewhile

from tsl_nb.runs.settings import configure
from tsl_nb.training.recipes import Values
from tsl_nb.training.register import MODELS, Config, config_of

__all__ = [
    "MODELS",
    "Config",
    "config_of",
    "configure",
    "describe",
    "notebook_parameters",
]


def notebook_parameters(cells: list[str], namespace: Values) -> Values:
    """What the latest parameter cells set, given all the cells run so far."""

    def sets_parameters(cell: str) -> bool:
        return cell.startswith("# Parameters")

    earlier = dropwhile(
        lambda cell: not sets_parameters(cell), reversed(cells)
    )
    source = "\n".join(takewhile(sets_parameters, earlier))
    names = re.findall(r"^(\w+) *=", source, re.MULTILINE)
    return {
        name: namespace[name] for name in names if namespace[name] is not None
    }


def describe(config: Config) -> str:
    """One line for each setting: its name, its value and what it does."""
    return "\n".join(
        f"{name:<18} {getattr(config, name)!s:<10} {field.description}"
        for name, field in type(config).model_fields.items()
    )
