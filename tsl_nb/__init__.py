"""Find the moment in a video that a sentence describes.

Each name is imported when it is first used, so the package itself loads at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsl_nb.analysis.comparing import compare as compare
    from tsl_nb.analysis.failing import failures as failures
    from tsl_nb.base.errors import InputError as InputError
    from tsl_nb.runs.localizer import Localizer as Localizer
    from tsl_nb.runs.modules import register as register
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
    "register": "runs.modules",
    "train": "runs.train",
    "compare": "analysis.comparing",
    "failures": "analysis.failing",
    "InputError": "base.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tsl_nb' has no attribute {name!r}")
    return getattr(import_module(f"tsl_nb.{_HOMES[name]}"), name)
