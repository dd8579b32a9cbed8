"""Searching a video or a folder of them, with a trained run or with none.

`index` holds the frames, `evidence` says whether a thing is in them, and
`question` makes moments of that. This module opens the models, and asks.

A run must get the very features that it was trained on, so it brings its own
extractor and frame rate.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.towers import FrozenText
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.localizer import Localizer, check_top_k
from tsl_nb.runs.modules import Modules, load_modules
from tsl_nb.task.spans import Array
from tsl_nb.videos.embedding import open_extractor
from tsl_nb.videos.index import Index, files_in, index_of
from tsl_nb.videos.queries import Asked, Query, as_queries
from tsl_nb.videos.question import Question
from tsl_nb.videos.results import Results


class Search:
    """A video or a folder, and the models with which to search it."""

    def __init__(
        self,
        video: str | Path,
        run: str | Path | None = None,
        extractor: str | Path | None = None,
        fps: float | None = None,
        device: str = "auto",
        module: Modules = None,
    ) -> None:
        path = Path(video).expanduser()
        self.folder = path if path.is_dir() else None
        self.files = files_in(path)  # a wrong name should not wait for a model
        load_modules(module)
        saved = None if run is None else open_run(run)
        if saved and "fingerprint" not in saved.extractor:
            raise InputError(
                f"{run}: was not trained on features from tsl extract, so it "
                "cannot watch a video file. Give it features of its own kind, "
                "with tsl predict"
            )
        self.towers, self.description = open_extractor(
            saved.extractor if saved else {}, extractor, fps, device
        )
        self.localizer = None
        if saved:
            own = saved.text_encoder.get("fingerprint")
            name = self.towers.name if own == self.towers.fingerprint else None
            self.localizer = Localizer(saved, pick_device(device), name)
            self.localizer.check_extractor(self.description, "this search")

    @cached_property
    def index(self) -> Index:
        return index_of(self.files, self.folder, self.towers, self.description)

    def prepare(self) -> None:
        """Do now all that the first query would wait for."""
        _ = self.index

    def encode(self, query: Query, place: str) -> Array:
        """A picture's vector; or a sentence's, above those of its tokens."""
        if query.picture:
            return self.towers.images([query.picture])
        if self.localizer:
            self.localizer.check_sentence(query.text, place)
        text = FrozenText(self.towers)
        text.check(query.text, place)
        return text.encode([query.text])[np.arange(1)][0]

    def why_untested(self, query: Query) -> str:
        """Why the query cannot be refused; empty if it can."""
        if query.picture:
            return ""
        if self.localizer and self.localizer.run.config.trust == 1:
            return "a run with trust 1 cannot say that a thing is absent"
        if not self.index.scale.has_rivals:
            return f"{self.towers.label} reads too little English to be tested"
        return ""

    def find(
        self, queries: Sequence[Query], top_k: int, every: bool, nearest: bool
    ) -> Results:
        if every and nearest:
            raise InputError("ask for all or for the nearest, not both")
        # A bad sentence should not wait for the videos to be embedded.
        words = [
            self.encode(query, f"sentence {number}")
            for number, query in enumerate(queries, start=1)
        ]
        index, answers = self.index, []
        for query, own in zip(queries, words):
            run = None if query.picture else self.localizer
            question = Question(query, own, run, self.why_untested(query))
            answers.append(question.answer(index, top_k, every, nearest))
        return Results(answers, index.videos, self.folder, index.failed)


def locate(
    video: str | Path,
    sentences: Asked | Sequence[Asked],
    run: str | Path | None = None,
    top_k: int = 5,
    extractor: str | Path | None = None,
    fps: float | None = None,
    device: str = "auto",
    *,
    every: bool = False,
    nearest: bool = False,
    module: Modules = None,
) -> Results:
    """For each sentence or picture, the moments that match it, or none.

    `video` is a file or a folder. `every` lists all occurrences, and `nearest`
    gives `top_k` moments whether they match or not. `module` names the code of a
    `run` of your own model.
    """
    check_top_k(top_k)
    queries = as_queries(sentences)
    search = Search(video, run, extractor, fps, device, module)
    return search.find(queries, top_k, every, nearest)
