"""Settings as a notebook meets them: its parameters, and the register of models."""

import re
from itertools import dropwhile, takewhile

from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.places import shown
from tsl_nb.runs.locations import is_path
from tsl_nb.runs.settings import configure
from tsl_nb.runs.validation import NAMES_OR_PATHS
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
    """What the latest parameter cells set, given all the cells run so far.

    papermill adds a cell that begins `# Parameters`, and only warns of a name
    that it does not know. So every name is taken, for `configure` to judge.
    `None` stands for the preset's value.
    """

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
    """One line for each setting: its name, its value and what it does.

    A report keeps these lines, so they hold no absolute path.
    """
    values = config.model_dump()
    for name in NAMES_OR_PATHS:
        if values[name] and is_path(name, values[name]):
            place = shown(values[name])
            values[name] = f"./{place}" if built_in(place) else place
    return "\n".join(
        f"{name:<18} {values[name]!s:<10} {field.description or ''}"
        for name, field in type(config).model_fields.items()
    )
