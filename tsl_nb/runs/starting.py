"""Starting from a trained run: what is kept of it, and what must agree with it.

Weights only mean something for the inputs that they were trained on. So the
features must be of the same kind, and the statistics that standardise them are
kept. Each known word keeps its vector, whatever its number now is. All that is
said goes to the data's findings, and so into the new run's report.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from tsl_nb.base.errors import InputError
from tsl_nb.data.corpus import Corpus
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.features import refuse_other_extractor
from tsl_nb.data.glove import note_lacking
from tsl_nb.data.records import Findings
from tsl_nb.data.words import Vocabulary, tokenize
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.encoders.sentence import WordVectors
from tsl_nb.encoders.video import Normaliser
from tsl_nb.runs.folders import Run, open_run
from tsl_nb.runs.leaks import seen_by, some, tell
from tsl_nb.runs.seen import Seen
from tsl_nb.runs.tensors import State, checksum
from tsl_nb.runs.texts import Encoder
from tsl_nb.task.spans import Array
from tsl_nb.training.register import Config

BELIEF = {"grid", "grid_weight", "calibration"}  # made anew for every run
# The size of the new features, in spreads of the first run's: 1 for the same.
UNLIKE, ALIEN = 2, 10


def parts_of[Part](model: Model, kind: type[Part]) -> dict[str, Part]:
    return {k: v for k, v in model.named_modules() if isinstance(v, kind)}


def layers(tensors: list[str]) -> str:
    """The layers that hold these tensors, to a depth of two."""
    parts = (".".join(name.split(".")[:-1][:2]) or name for name in tensors)
    return some(list(dict.fromkeys(parts)), 8)


def weights_of(model: Model) -> dict[str, int]:
    """The size of each tensor of weights, less the word vectors."""
    tables = {f"{name}.table" for name in parts_of(model, WordVectors)}
    named = model.named_parameters()
    return {k: weight.numel() for k, weight in named if k not in tables}


def stamp_of_start(config: Config) -> list[str]:
    """A name for the weights that a run starts from, if it does."""
    if not config.start_from:
        return []
    run = open_run(config.start_from)
    return [checksum(run.read_weights(), run.vocabulary.words)]


@dataclass(frozen=True)
class Start:
    """The run that another starts from."""

    run: Run
    model: Model
    seen: list[Seen]

    @classmethod
    def of(cls, config: Config) -> Start | None:
        if not config.start_from:
            return None
        run = open_run(config.start_from)
        return cls(run, run.load_model(), seen_by(run))

    def check(
        self, dataset: Dataset, inputs: Inputs, text: Encoder | None
    ) -> None:
        """Stop unless these data can go on from the run."""
        run, place = self.run, dataset.store.source
        if (width := inputs.feature_width) != run.inputs.feature_width:
            raise InputError(
                f"{place}: {width} wide, but {run.folder} was trained on "
                f"features {run.inputs.feature_width} wide"
            )
        ours = {k: v for k, v in dataset.store.extractor.items() if k != "fps"}
        whose = f"{run.folder} was trained"
        refuse_other_extractor(ours, run.extractor, place, whose)
        theirs, ours = run.text_encoder, text.identity if text else {}
        if any(
            ours.get(k) != theirs.get(k) for k in ("fingerprint", "files")
        ) or (text and inputs.word_width != run.inputs.word_width):
            how = theirs.get("name", "word vectors")
            hint = "Leave text_encoder out"
            if theirs.get("files"):
                how = f"sentence files {run.inputs.word_width} wide"
                hint = "Name a folder of such with text_encoder"
            raise InputError(
                f"{run.folder}: read its sentences with {how}, and its "
                f"weights fit nothing else. {hint}"
            )

    def words(
        self, dataset: Dataset, corpus: Corpus, vectors: Array | None
    ) -> tuple[Corpus, Array | None]:
        """The corpus and frozen vectors, with the run's words and then the new."""
        if not isinstance(corpus.text, Vocabulary):
            return corpus, vectors
        findings, old = dataset.findings, self.run.vocabulary.words
        used = {
            split: Counter(w for r in records for w in tokenize(r.sentence))
            for split, records in dataset.splits.items()
        }
        # What was said of the new data's words alone no longer holds.
        for level, what in list(findings.places):
            if "of words have no vector" in what or "words: learned" in what:
                del findings.places[level, what]
        if self.run.inputs.word_width:
            known = self.frozen(corpus.text, vectors, findings)
            note_lacking(used, known, findings)
            words = list(dict.fromkeys([*known, *sorted(used["train"])]))
            table = np.stack(list(known.values()))
            # Fixed random vectors tell the other training words apart.
            shape = len(words) - len(table), table.shape[1]
            spread = table[:1000].astype(np.float32).std()
            others = np.random.default_rng(0).normal(0, spread, shape)
            vectors = np.concatenate([table, others]).astype(np.float16)
        elif vectors is None:
            words = list(dict.fromkeys([*old, *sorted(used["train"])]))
            note_lacking(used, set(words), findings)
        else:
            raise InputError(
                f"{self.run.folder}: learned its word vectors, and its "
                "weights fit no others. Leave word_vectors out"
            )
        return replace(corpus, text=replace(corpus.text, words=words)), vectors

    def frozen(
        self, text: Vocabulary, vectors: Array | None, findings: Findings
    ) -> dict[str, Array]:
        """The run's frozen vectors, and the new data's if they are of one file."""
        old = self.run.vocabulary.words
        tables = [p.table for p in parts_of(self.model, WordVectors).values()]
        if not tables:
            raise InputError(f"{self.run.folder}: kept no word vectors")
        known = dict(zip(old, tables[0][2:].numpy()))
        if vectors is None:
            return known
        offered = dict(zip(text.words, vectors))
        both = [word for word in offered if word in known]
        if 2 * sum(np.array_equal(known[w], offered[w]) for w in both) > len(
            both
        ):
            return known | {w: v for w, v in offered.items() if w not in known}
        what = "the GloVe file is not the first run's, and is not used"
        tell(findings, "warning", what)
        return known

    def check_statistics(self, model: Model, dataset: Dataset) -> None:
        """Features that name no extractor can still be plainly of another."""
        both = [
            list(parts_of(m, Normaliser).values()) for m in (self.model, model)
        ]
        if not all(both):
            return
        (old, *_), (new, *_) = both
        shift, spread = (
            (new.mean - old.mean) * old.scale,
            old.scale / new.scale,
        )
        squares = shift.square() + spread.square()
        is_named = dataset.store.extractor and self.run.extractor
        if (size := squares.median().sqrt()) > ALIEN and not is_named:
            raise InputError(
                f"{dataset.store.source}: is of another extractor than "
                f"{self.run.folder}, from whose mean it lies {size:.0f} times "
                "as far as that run's features do"
            )
        if max(squares.mean().sqrt(), 1 / spread.median()) > UNLIKE:
            what = (
                "the features' means or spreads are unlike the first run's. "
                "Are they of the same extractor?"
            )
            tell(dataset.findings, "warning", what)

    def fitting(self, model: Model, words: int) -> State:
        """The run's tensors that have a place in a model of so many `words`."""
        old, new = self.model.state_dict(), model.state_dict()
        for name in old.keys() & new.keys():  # a word table grows at its end
            a, b = old[name], new[name]
            if (*a.shape[:1], *b.shape) == (
                self.run.inputs.words,
                words,
                *a.shape[1:],
            ):
                old[name] = torch.cat([a, b[len(a) :]])
        return {
            name: old[name]
            for name in new.keys() & old.keys() - BELIEF
            if old[name].shape == new[name].shape
        }

    def hand_over(
        self, model: Model, config: Config, dataset: Dataset, corpus: Corpus
    ) -> None:
        """Put the run's weights into a new model, and say what was kept."""
        self.check_statistics(model, dataset)
        text, first = corpus.text, self.run.config
        words = text.words if isinstance(text, Vocabulary) else []
        kept = self.fitting(model, len(words) + 2)
        if config.width != first.width or not kept.keys() & weights_of(model):
            raise InputError(
                f"{self.run.folder}: its weights, of {first.model} with width "
                f"{first.width}, do not fit {config.model} with width "
                f"{config.width}. Leave model and width out"
            )
        model.load_state_dict(kept, strict=False)
        for line in self.account(model, config, set(kept), words):
            tell(dataset.findings, "read", line)

    def account(
        self, model: Model, config: Config, kept: set[str], words: list[str]
    ) -> Iterator[str]:
        """What a model has `kept` of the run, and what it has not."""
        sizes, old = weights_of(model), self.run.vocabulary.words
        count = sum(size for name, size in sizes.items() if name in kept)
        yield (
            f"kept {count:,} of {sum(sizes.values()):,} weights, from "
            f"{self.run.folder}"
        )
        if fresh := [name for name in sizes if name not in kept]:
            yield f"new, with random weights: {layers(fresh)}"
        if left := [k for k in weights_of(self.model) if k not in kept]:
            yield f"not kept, having no place that fits: {layers(left)}"
        if words:
            tables = {f"{k}.table" for k in parts_of(model, WordVectors)}
            new = words[len(old) :]
            yield (
                f"{'kept' if tables <= kept else 'did not keep'} the vectors "
                f"of its {len(old):,} words; {len(new):,} are new"
            ) + f" ({some(new)})" * bool(new)
        if means := {f"{name}.mean" for name in parts_of(model, Normaliser)}:
            how = "kept" if means <= kept else "measured anew"
            yield f"the feature statistics are {how}"
        if model.believes:
            clips = self.model.believes and self.run.config.clips
            how = "the same" if clips == config.clips else "new"
            yield f"the grid of spans is {how}, for {config.clips} clips"
            yield "the calibration is not kept, but fitted on the new val"
        yield "the optimiser and the schedule begin anew"
