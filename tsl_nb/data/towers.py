"""Frozen pretrained models, which turn pictures and sentences into vectors.

An image-text model such as SigLIP has two towers, trained so that a picture and
its caption point the same way. The image tower is our extractor. The text
tower can stand in for GloVe, and so can a text encoder such as BERT.

Only safetensors are loaded, and never a model's own code, so loading runs
nothing. A name does not identify a model, since a folder can be overwritten:
features and runs also record a fingerprint of the weights.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL.Image import Image
from torch import Tensor

from tsl_nb.base.errors import InputError
from tsl_nb.data.labels import Record
from tsl_nb.data.phrasing import Phrasing, phrasing_of
from tsl_nb.data.places import is_place, recall, remember
from tsl_nb.data.precision import fastest_dtype, for_images
from tsl_nb.data.pretrained import fingerprint_of, load_part
from tsl_nb.data.words import tokenize
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array

DEFAULT_EXTRACTOR = "google/siglip-base-patch16-224"

type Prepared = dict[str, Tensor]  # the inputs for one picture


class Towers:
    """A frozen image-text model, or a text encoder."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device
        options = {"use_safetensors": True, "output_loading_info": True}
        model, report = load_part(
            "AutoModel", name, dtype=torch.float32, **options
        )
        self.fingerprint = fingerprint_of(model, report["missing_keys"])
        self.model = model.eval().requires_grad_(False).to(device)
        self.fast: Any = None  # a copy for pictures, made for the first
        self.has_text_tower = hasattr(model, "get_text_features")
        self.has_images = self.has_text_tower and hasattr(
            model, "get_image_features"
        )

    @property
    def label(self) -> str:
        """A name for reports, which does not say where the model is kept."""
        path = Path(self.name)
        return path.name if path.is_absolute() else self.name

    @property
    def identity(self) -> dict[str, Any]:
        """What a run stores of its text encoder."""
        named = {"name": self.name, "fingerprint": self.fingerprint}
        return named | self.phrasing.stored()

    @property
    def stamp(self) -> str:
        """Text that changes whenever a sentence's vectors would."""
        return f"{self.fingerprint}{self.phrasing.stored() or ''}"

    @cached_property
    def shared_width(self) -> int | None:
        """The width of the space that sentences share with pictures, if any.

        So many numbers of a sentence's first row are its vector in that space.
        """
        if not self.has_text_tower:
            return None
        return int(self.read(self.tokenized(["a"])).pooler_output.shape[1])

    @cached_property
    def text_limit(self) -> int:
        """The most tokens that the model reads at once."""
        config = self.model.config.get_text_config()
        return min(
            getattr(config, "max_position_embeddings", 512),
            self.tokenizer.model_max_length,
        )

    @cached_property
    def phrasing(self) -> Phrasing:
        return phrasing_of(self.name, self.model, self.tokenizer)

    @cached_property
    def tokenizer(self) -> Any:
        tokenizer = load_part("AutoTokenizer", self.name)
        if tokenizer.pad_token is None:  # as in GPT-2; padding is masked
            tokenizer.pad_token = tokenizer.eos_token
        return tokenizer

    @cached_property
    def processor(self) -> Any:
        if not self.has_images:
            raise InputError(
                f"{self.name}: is not an image-text model, such as SigLIP or CLIP"
            )
        return load_part("AutoImageProcessor", self.name, backend="pil")

    def describe(self, fps: float) -> dict[str, Any]:
        """Everything that decides the features, as `extractor.json` holds it."""
        settings = json.loads(self.processor.to_json_string()).items()
        # Its strings name classes, which change with the version of transformers.
        preprocessing = {k: v for k, v in settings if not isinstance(v, str)}
        return {
            "name": self.name,
            "fingerprint": self.fingerprint,
            "fps": fps,
            "preprocessing": preprocessing,
        }

    def prepared(self, picture: Image) -> Prepared:
        """A picture as in the model's training. Any thread may call this."""
        return dict(self.processor([picture], return_tensors="pt"))

    @torch.inference_mode()
    def images(self, pictures: Sequence[Image | Prepared]) -> Array:
        """A unit vector for each picture."""
        each = [
            p if isinstance(p, dict) else self.prepared(p) for p in pictures
        ]
        dtype = fastest_dtype(self.device)
        if self.fast is None:
            self.fast = for_images(self.model, dtype)
        inputs = {}
        for name in each[0]:
            x = torch.cat([one[name] for one in each]).to(self.device)
            inputs[name] = x.to(dtype) if x.is_floating_point() else x
        vectors = self.fast.get_image_features(**inputs).pooler_output
        return F.normalize(vectors.float(), dim=-1).cpu().numpy()

    @torch.inference_mode()
    def texts(
        self, sentences: list[str], phrasing: Phrasing | None = None
    ) -> list[Array]:
        """For each sentence, a row for the whole of it, and then one for each token."""
        phrasing = phrasing or self.phrasing
        phrased = [phrasing.prefix + phrasing.apply(s) for s in sentences]
        lengths = [len(ids) for ids in self.tokenizer(phrased)["input_ids"]]
        if max(lengths) > self.text_limit:
            return [
                self.in_halves(s, phrasing)
                if n > self.text_limit
                else self.texts([s], phrasing)[0]
                for s, n in zip(sentences, lengths)
            ]
        output, result = self.read(self.tokenized(phrased)), []
        for row, count in enumerate(lengths):
            tokens = output.last_hidden_state[row, :count]
            whole = (
                output.pooler_output[row]
                if self.has_text_tower
                else pooled(tokens, phrasing.pooling)
            )
            result.append(stacked(whole, tokens))
        return result

    def tokenized(self, sentences: list[str]) -> Any:
        """Sentences as a padded batch on the device."""
        # SigLIP reads a sentence's vector off the last place of the full length.
        full = {"padding": "max_length", "max_length": self.text_limit}
        is_siglip = "siglip" in self.model.config.model_type
        return self.tokenizer(
            sentences,
            return_tensors="pt",
            padding_side="right",
            **(full if is_siglip else {"padding": True}),
        ).to(self.device)

    def read(self, inputs: Any) -> Any:
        """The output of the part of the model that reads text."""
        if self.has_text_tower:
            return self.model.get_text_features(**inputs)
        if self.model.config.is_encoder_decoder:
            return self.model.get_encoder()(**inputs)
        return self.model(**inputs)

    def in_halves(self, sentence: str, phrasing: Phrasing) -> Array:
        """A sentence that is too long for the tower, with none of it lost."""
        if len(sentence) < 2:
            raise InputError(
                f"{self.name}: its prefix leaves no room for text"
            )
        middle = sentence.rfind(" ", 1, len(sentence) // 2 + 1)
        middle = middle if middle > 0 else len(sentence) // 2
        a, b = self.texts([sentence[:middle], sentence[middle:]], phrasing)
        return np.concatenate([(a[:1] + b[:1]) / 2, a[1:], b[1:]])


def pooled(tokens: Tensor, pooling: str) -> Tensor:
    """One vector for a sentence's (token, width)."""
    return {
        "mean": tokens.mean(dim=0),
        "cls": tokens[0],
        "max": tokens.amax(dim=0),
        "lasttoken": tokens[-1],
    }[pooling]


def stacked(whole: Tensor, tokens: Tensor) -> Array:
    """Unit rows in half precision. The narrower part is padded with zeros."""
    width = max(len(whole), tokens.shape[1])
    rows = [F.pad(x, (0, width - x.shape[1])) for x in (whole[None], tokens)]
    return F.normalize(torch.cat(rows), dim=-1).half().cpu().numpy()


loaded_towers = lru_cache(maxsize=2)(Towers)


def open_towers(
    name: str | Path, device: torch.device, fingerprint: str | None = None
) -> Towers:
    """A model by name or folder; loaded once, and checked if it is a known one."""
    folder = Path(name).expanduser()
    if fingerprint and is_place(str(name)) and not folder.is_dir():
        # A relative name breaks when features or a run move without the model.
        folder = recall(f"model {fingerprint}") or folder
    towers = loaded_towers(
        str(folder.resolve() if folder.is_dir() else name), device
    )
    if fingerprint not in (None, towers.fingerprint):
        raise InputError(
            f"{name}: its weights are not those that the features or the run were "
            f"made with (fingerprint {towers.fingerprint}, not {fingerprint})"
        )
    if folder.is_dir():
        remember(f"model {towers.fingerprint}", folder)
    return towers


class TokenVectors:
    """Stands in for a padded array of (sentence, token, width)."""

    def __init__(self, sentences: list[Array]) -> None:
        self.sentences = sentences

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, rows: Array) -> Array:
        some = [torch.from_numpy(self.sentences[row]) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(some, True).float().numpy()


@dataclass(frozen=True)
class FrozenText:
    """Sentences as a pretrained encoder sees them.

    It has a `Vocabulary`'s call, and gives vectors in place of word numbers.
    Training asks for the same sentences in every epoch, so it puts them in
    `memory`.
    """

    towers: Towers
    max_words: int | None = None
    memory: dict[str, Array] = field(default_factory=dict)
    phrasing: Phrasing | None = None  # by default, the encoder's own

    @property
    def label(self) -> str:
        return self.towers.label

    @property
    def identity(self) -> dict[str, Any]:
        return self.towers.identity

    @property
    def stamp(self) -> str:
        return self.towers.stamp

    @property
    def shared_width(self) -> int | None:
        return self.towers.shared_width

    def check_record(self, record: Record) -> None:
        self.check(record.sentence, record.place)

    def check(self, sentence: str, place: str) -> None:
        """Refuse a sentence that is empty, too long, or in a script it cannot read."""
        tokenize(sentence, place)
        tokenizer = self.towers.tokenizer
        text = (self.phrasing or self.towers.phrasing).apply(sentence)
        ids = tokenizer(text, add_special_tokens=False)["input_ids"]
        if not any(
            i != tokenizer.unk_token_id and tokenizer.decode([i]).strip()
            for i in ids
        ):
            raise InputError(
                f"{place}: {self.towers.label} knows no word of {sentence!r:.60}. "
                "Use a model for that language"
            )

    def compute(self, sentences: Iterable[str]) -> dict[str, Array]:
        """The vectors of the sentences that are not in memory."""
        new = sorted(
            set(sentences) - self.memory.keys(), key=lambda s: (len(s), s)
        )
        groups, found = list(batched(new, 16)), dict[str, Array]()
        for some in progress(groups, "encoding sentences", len(groups)):
            cut = [" ".join(s.split()[: self.max_words]) for s in some]
            found.update(zip(some, self.towers.texts(cut, self.phrasing)))
        return found

    def encode(self, sentences: Sequence[str]) -> Any:
        """The sentences' vectors, to be indexed by rows."""
        for number, sentence in enumerate(sentences, start=1):
            if not (isinstance(sentence, str) and sentence in self.memory):
                self.check(sentence, f"sentence {number}")
        new = self.compute(sentences)
        return TokenVectors(
            [new[s] if s in new else self.memory[s] for s in sentences]
        )


def stored_text(
    identity: dict[str, Any],
    device: torch.device,
    max_words: int | None,
    moved_to: str | Path | None = None,
) -> FrozenText:
    """A run's text encoder, which reads sentences as it did in training."""
    name = moved_to or str(identity.get("name"))
    towers = open_towers(name, device, identity.get("fingerprint"))
    return FrozenText(towers, max_words, phrasing=Phrasing.of(identity))
