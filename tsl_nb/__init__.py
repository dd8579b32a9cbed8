"""Find the moment in a video that a sentence describes: APGN and MHST, as a book that runs

Modules:

- `tsl_nb.base.errors`: The one kind of error that a user can fix.
- `tsl_nb.base.style`: How every figure looks.
- `tsl_nb.book.checks`: Checks that teach.
- `tsl_nb.book.labs`: Turns one notebook into both the students' lab and the key that grades it.
- `tsl_nb.data.cache`: Copies that can be made again, in a folder of bounded size.
- `tsl_nb.data.corpus`: Records and clips, joined into the examples that a model trains on.
- `tsl_nb.data.folds`: Cross-validation: every video of train and val is held out once.
- `tsl_nb.data.impossible`: What one video's features and duration cannot be.
- `tsl_nb.data.model_names`: How files name a pretrained model.
- `tsl_nb.data.phrasing`: What a text encoder needs, beyond what its tokenizer does.
- `tsl_nb.data.places`: Paths as they are written into files that people share.
- `tsl_nb.data.syntax`: Names for what pieces of the library do, whatever way they are written.
- `tsl_nb.data.towers`: Frozen pretrained models, which turn pictures and sentences into vectors.
- `tsl_nb.data.windows`: Videos of any length as the same number of clips.
- `tsl_nb.data.workspace`: Where the data are, where runs go, and how progress reaches the user.
- `tsl_nb.runs.preparing`: What stands between a checked data set and the first step.
- `tsl_nb.runs.settings`: From a few named values to a complete, checked config.
- `tsl_nb.runs.stamps`: A name for the code that trains a run, and for no other code.
- `tsl_nb.speed.benchmark`: `tsl bench`: every case, and the waits that are not a model's.
- `tsl_nb.speed.by_hand`: Our own layers against PyTorch's, inside whole models.
- `tsl_nb.speed.models`: Times of the models: a step, an answer, a tree, and what the short cuts save.
- `tsl_nb.videos.containers`: Opening a file with FFmpeg, which decides by its content what it is.
- `tsl_nb.videos.embedding`: From one video file to its features.
- `tsl_nb.videos.extraction`: From a folder of videos to a folder of features.
- `tsl_nb.videos.frames`: Finding video files, measuring them, and taking the picture at any time.
- `tsl_nb.videos.notes`: The note beside a video's features: what they cover, and where they came from.
- `tsl_nb.videos.previews`: Small MP4s, for files that a browser cannot play or that are too large to send.
- `tsl_nb.videos.results`: The answers of a search: a list for programs, a table for terminals, and a player.
- `tsl_nb.videos.search`: Searching a video file for sentences, with a trained run or with none.
- `tsl_nb.videos.timeline`: When a player shows each frame.
- `tsl_nb.videos.toys`: Video files and a model to practise on, with no camera and no download."""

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
