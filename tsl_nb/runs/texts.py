"""How a run reads its sentences, where it does not learn or look up words.

They then come as vectors: from a frozen pretrained model, or from a file for
each sentence. Either may lie in the same space as the videos' features.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.corpus import encoded
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.labels import Record
from tsl_nb.data.sentence_checks import choose_files, load_files
from tsl_nb.data.sentences import SentenceFiles
from tsl_nb.data.towers import FrozenText, open_towers
from tsl_nb.training.register import Config

type Encoder = FrozenText | SentenceFiles


def share_a_space(
    dataset: Dataset, records: list[Record], text: Encoder
) -> bool:
    """Whether a cosine between a clip and a sentence means anything.

    Features from `tsl extract` name their model. Of others we know only the width,
    which proves nothing. So up to 64 training sentences must also vary as their
    videos do, channel by channel. If they are too few to tell, we go by the
    user's having named a model.
    """
    model = text if isinstance(text, FrozenText) else None
    if model and (fingerprint := dataset.store.extractor.get("fingerprint")):
        return bool(model.towers.fingerprint == fingerprint)
    said, width, means = [], text.shared_width, []
    for r in sorted({r.key: r for r in records}.values(), key=lambda r: r.key):
        with suppress(InputError):  # the checks report it, with all the others
            text.check_record(r)
            features = dataset.store.read(r.key)
            if features.shape[1] != width:
                return False
            said.append(r)
            means.append(features.mean(axis=0))
        if len(said) == 64:
            break
    if len(said) < 20:
        return bool(model and said)
    if model:
        model.memory.update(model.compute(r.sentence for r in said))
    words = encoded(text, said)[np.arange(len(said))][:, 0, :width]
    joint = (means - np.mean(means, axis=0)).T @ (words - words.mean(axis=0))
    # In another space, feature k would go with any channel as well as with k.
    return bool(joint.trace() > 3 * joint.std() * len(joint) ** 0.5)


def choose_encoder(
    dataset: Dataset, config: Config, taught: list[Record]
) -> Encoder | None:
    """The text encoder that the settings and the features call for.

    Features from `tsl extract` come with a text tower, and others may come with
    sentence files; either is then the default. Otherwise sentences are read with
    GloVe if there is a file, or learned vectors.
    """
    name, fingerprint = config.text_encoder, None
    if config.word_vectors != "auto":
        if name not in ("auto", None):
            raise InputError(
                "text_encoder replaces word_vectors: give only one of them"
            )
        return None
    if files := choose_files(dataset, name):
        files = replace(files, max_words=config.max_words)
        # A file's vector of the whole sentence is needed only for the cosines.
        pooled = replace(files, pooled=True)
        return pooled if share_a_space(dataset, taught, pooled) else files
    if name == "auto":
        fingerprint = dataset.store.extractor.get("fingerprint")
        name = dataset.store.extractor["name"] if fingerprint else None
    if name is None:
        return None
    return FrozenText(
        open_towers(name, pick_device(config.device), fingerprint),
        config.max_words,
    )


def load_text(dataset: Dataset, config: Config, text: Encoder) -> None:
    """Check every sentence, and put its vectors in the encoder's memory."""
    if isinstance(text, SentenceFiles):
        load_files(text, dataset)
        return
    places = {
        r.sentence: r.place
        for name, split in dataset.splits.items()
        for r in split
        if config.epochs or name != "train"
    }
    for sentence, place in places.items():
        text.check(sentence, place)
    text.memory.update(text.compute(places))
    dataset.findings.add("read", f"words: the frozen encoder {text.label}")
