"""Find the moment in a video that a sentence describes: APGN and MHST, as a book that runs

Modules:

- `tsl_nb.base.style`: How every figure looks.
- `tsl_nb.data.corpus`: Records and clips, joined into the examples that a model trains on.
- `tsl_nb.data.windows`: Videos of any length as the same number of clips.
- `tsl_nb.runs.preparing`: What stands between a checked data set and the first step.
- `tsl_nb.runs.settings`: From a few named values to a complete, checked config."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsl_nb.base.errors import InputError as InputError
    from tsl_nb.runs.localizer import Localizer as Localizer
    from tsl_nb.runs.train import train as train
    from tsl_nb.training.predictor import Moment as Moment
    from tsl_nb.videos.extraction import extract as extract
    from tsl_nb.videos.labeller import Labeller as Labeller
    from tsl_nb.videos.search import locate as locate


_HOMES = {
    "Localizer": "runs.localizer",
    "Moment": "training.predictor",
    "extract": "videos.extraction",
    "locate": "videos.search",
    "Labeller": "videos.labeller",
    "train": "runs.train",
    "InputError": "base.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tsl_nb' has no attribute {name!r}")
    return getattr(import_module(f"tsl_nb.{_HOMES[name]}"), name)
