"""A trained model, as a program asks it.

`Localizer` opens a run folder, checks what a user hands it, and calls the
predictor. It takes each sentence to happen somewhere in the video, and a score
is the chance that an answer is right if it does.
"""

import math
import numbers
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.corpus import Text
from tsl_nb.data.features import (
    as_features,
    extractor_of,
    read_feature_file,
    refuse_other_extractor,
)
from tsl_nb.data.impossible import (
    refuse_impossible_duration,
    refuse_impossible_features,
)
from tsl_nb.data.joined import describe_part, side_by_side
from tsl_nb.data.places import is_place
from tsl_nb.data.sentences import SENTENCE_SUFFIXES, SentenceFiles
from tsl_nb.data.towers import FrozenText, TokenVectors, stored_text
from tsl_nb.data.words import UNKNOWN, tokenize
from tsl_nb.encoders.video import Normaliser
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.runs.modules import Modules, load_modules
from tsl_nb.task.batches import Examples
from tsl_nb.task.spans import Array
from tsl_nb.training.predictor import Moment, predict


def check_top_k(top_k: Any) -> None:
    if not (isinstance(top_k, numbers.Integral) and 0 < int(top_k) <= 1000):
        raise InputError(f"top_k must be from 1 to 1000, not {top_k!r}")


def rate_of(run: Run) -> float | None:
    """The rows a second of a run's training features.

    Up to format 2 it was not stored, and comes from the best trace that is left.
    """
    if run.rate:
        return run.rate
    if "fingerprint" in run.extractor and run.extractor.get("fps"):
        return float(run.extractor["fps"])
    # A recipe's clips are a typical video's rows, or else 32, and its window is
    # that video's length. A window that the user chose has no `window_above`.
    config = run.config
    rows, seconds = min(config.clips, 32), config.window
    with suppress(InputError, TypeError):
        report = "\n".join(run.report["data"])
        if found := re.search(r"about (\d[\d.e+-]*) rows a second", report):
            return float(found[1])
        if found := re.search(r"pooled to (\d+) rows a video", report):
            rows, seconds = int(found[1]), config.window_above
    return rows / seconds if seconds and config.window_above else None


def open_text(
    run: Run, device: torch.device, moved_to: str | Path | None
) -> Text:
    """What turns sentences into the model's input."""
    if not run.text_encoder:
        return run.vocabulary
    name = str(run.text_encoder.get("name"))
    if run.text_encoder.get("files"):
        return SentenceFiles(
            Path(moved_to or name).expanduser(),
            run.config.max_words,
            bool(run.text_encoder.get("pooled")),
            run.inputs.word_width,
        )
    if not moved_to and is_place(name) and not Path(name).is_dir():
        raise InputError(
            f"{run.folder}: its text encoder is not at {name}. Say where it "
            "is with text_encoder"
        )
    return stored_text(
        run.text_encoder, device, run.config.max_words, moved_to
    )


class Localizer:
    """A trained model, ready to answer."""

    def __init__(
        self,
        run: Run,
        device: torch.device,
        text_encoder: str | Path | None = None,
    ) -> None:
        self.run = run
        self.model = run.load_model().to(device)
        self.text = open_text(run, device, text_encoder)
        self.is_text_named = bool(text_encoder)
        self.rate = rate_of(run)

    @classmethod
    def load(
        cls,
        run_dir: str | Path,
        device: str = "auto",
        text_encoder: str | Path | None = None,
        module: Modules = None,
    ) -> Localizer:
        """Open a run folder. `text_encoder` says where its own has moved to.

        `module` names the module of a model of your own, which a run never does.
        """
        load_modules(module)
        return cls(open_run(run_dir), pick_device(device), text_encoder)

    def locate(
        self,
        features: Any,
        sentences: Any,
        duration: float,
        top_k: int = 5,
    ) -> list[list[Moment]]:
        """For each sentence, its `top_k` best moments in one video.

        `features` is a (time, width) array or tensor, or the path of a file.
        Its rows must cover the video's `duration`, in seconds, evenly. A list
        of these is joined along the width. If the run was trained on sentence
        files, a sentence is such a file, or its (token, width) array.
        """
        if not (
            isinstance(duration, numbers.Real) and 0 < duration < math.inf
        ):
            raise InputError(
                f"duration must be seconds above 0, not {duration!r}"
            )
        check_top_k(top_k)
        features, place = self.read_features(features)
        self.check_features(features, place)
        refuse_impossible_duration(len(features), duration, place, self.rate)
        words = self.read_sentences(sentences)
        examples = Examples(
            self.clips_of(features, float(duration)),
            np.zeros(len(words), int),
            words,
            original=lambda _: features,
        )
        durations = np.full(len(words), float(duration))
        return predict(self.model, self.run.config, examples, durations, top_k)

    def read_features(self, given: Any) -> tuple[Array, str]:
        """One video's features, and what messages call them."""
        if not (isinstance(given, list | tuple) and given):
            given = [given]
        parts, places, described = [], [], []
        for number, part in enumerate(given, start=1):
            if isinstance(part, str | Path):
                folder, place = Path(part).absolute().parent, str(part)
                extractor = extractor_of(Path(part).parent)
                features = read_feature_file(Path(part))
            else:
                place = "features" + f", part {number}" * (len(given) > 1)
                folder, extractor, features = (
                    None,
                    {},
                    as_features(part, place),
                )
            if len(given) == 1:
                self.check_extractor(extractor, place)
                return features, place
            parts.append(features)
            places.append(place)
            described.append(
                describe_part(features.shape[1], folder, extractor)
            )
        self.check_extractor({"parts": described}, " + ".join(places))
        return side_by_side(parts, places), " + ".join(places)

    def read_sentences(self, given: Any) -> Any:
        """One sentence or several, as the model takes them."""
        text = self.text
        is_one = isinstance(given, str | Path)
        if isinstance(text, SentenceFiles):
            is_one |= (
                isinstance(given, Mapping) or getattr(given, "ndim", 3) < 3
            )
        asked = [given] if is_one else list(given)
        places = [f"sentence {n}" for n in range(1, len(asked) + 1)]
        for sentence, place in zip(asked, places):
            self.check_sentence(sentence, place)
        if isinstance(text, SentenceFiles):
            return TokenVectors([text.read(*x) for x in zip(asked, places)])
        return text.encode(asked)

    def clips_of(self, features: Array, duration: float) -> Array:
        """Features as the model's windows of clips."""
        config = self.run.config
        return config.windowing.cut(features, duration, config.clips)

    def check_sentence(self, sentence: str, place: str) -> None:
        """Stop if the model would see no word that it knows, and merely guess."""
        if isinstance(self.text, SentenceFiles):
            if isinstance(sentence, str) and not sentence.lower().endswith(
                SENTENCE_SUFFIXES
            ):
                raise InputError(
                    f"{place}: {self.run.folder} was trained on sentence files, "
                    f"and cannot read a new sentence such as {sentence!r:.40}. "
                    "Give its features, as a file or an array; or train with "
                    "text_encoder none, or a model's name"
                )
            return
        if isinstance(self.text, FrozenText):
            self.text.check(sentence, place)
            return
        words = tokenize(sentence, place)[: self.text.max_words]
        if all(self.text.numbers.get(w, UNKNOWN) == UNKNOWN for w in words):
            raise InputError(
                f"{place}: {self.run.folder} knows no word of "
                f"{sentence!r:.60}. Use words of its training sentences"
            )

    def check_extractor(self, extractor: dict[str, Any], place: str) -> None:
        """Stop if features are known to come from another extractor."""
        whose = f"{self.run.folder} was trained"
        refuse_other_extractor(extractor, self.run.extractor, place, whose)

    def check_features(self, features: Array, place: str) -> None:
        """Stop unless these can be a video's features, of the kind trained on."""
        width = self.run.inputs.feature_width
        swapped = "Time and width seem swapped: save it as (time, width)"
        if features.shape[1] != width:
            parts = [p["folder"] for p in self.run.extractor.get("parts", ())]
            raise InputError(
                f"{place}: {features.shape[1]} wide, but {self.run.folder} was "
                f"trained on features {width} wide"
                + f", joined from {'+'.join(parts)}" * bool(parts)
                + (f". {swapped}" if len(features) == width else "")
            )
        refuse_impossible_features(features, place)
        # In a square, only the values can tell.
        is_square = len(features) == width
        if is_square and self.oddness(features) > 10 * self.oddness(
            features.T
        ):
            raise InputError(
                f"{place}: is like the training features only when "
                f"transposed. {swapped}"
            )

    def oddness(self, features: Array) -> float:
        """The features' mean square, in units of the training features' spread."""
        part = next(
            (p for p in self.model.modules() if isinstance(p, Normaliser)),
            Normaliser(features.shape[1], None),
        )
        mean, scale = part.mean.cpu().numpy(), part.scale.cpu().numpy()
        return max(1.0, float(np.square((features - mean) * scale).mean()))
