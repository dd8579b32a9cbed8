import json
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL.Image import Image

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.words import tokenize
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array

DEFAULT_EXTRACTOR = "google/siglip-base-patch16-224"


def load_part(kind: str, name: str, **options: Any) -> Any:
    """A model, tokenizer or image processor, by transformers' `Auto` class."""
    transformers = needs("transformers")
    transformers.logging.set_verbosity_error()
    load = getattr(transformers, kind).from_pretrained
    bars = transformers.logging  # a download deserves one
    for local in (True, False):
        (bars.disable_progress_bar if local else bars.enable_progress_bar)()
        try:
            return load(
                name,
                local_files_only=local,
                trust_remote_code=False,
                **options,
            )
        except (
            Exception
        ) as error:  # the hub, the network and the files each have kinds
            cause = " ".join(str(error).split())[:200]
    raise InputError(
        f"{name}: cannot be loaded, as a folder or from the hub: {cause}"
    )


def fingerprint_of(model: torch.nn.Module, absent: Collection[str]) -> str:
    """A checksum of some of each weight, whatever their names and order.

    Weights that were `absent` from the files are random, and do not count.
    """
    parts = sorted(
        weight.detach().flatten()[:64].numpy().tobytes()
        for name, weight in model.named_parameters()
        if name not in absent
    )
    return f"{zlib.crc32(b''.join(parts)):08x}"


class Towers:
    """A frozen image-text model, or a text encoder."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device
        options = {"use_safetensors": True, "output_loading_info": True}
        model, report = load_part(
            "AutoModel", name, dtype=torch.float32, **options
        )
        self.fingerprint = fingerprint_of(model, report["missing_keys"])
        self.identity: dict[str, Any] = {
            "name": name,
            "fingerprint": self.fingerprint,
        }
        self.model = model.eval().requires_grad_(False).to(device)
        self.has_images = hasattr(model, "get_image_features") and hasattr(
            model, "get_text_features"
        )

    @cached_property
    def tokenizer(self) -> Any:
        return load_part("AutoTokenizer", self.name)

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
        return self.identity | {"fps": fps, "preprocessing": preprocessing}

    @torch.inference_mode()
    def images(self, pictures: list[Image]) -> Array:
        """A unit vector for each picture."""
        inputs = self.processor(pictures, return_tensors="pt").to(self.device)
        with torch.autocast(
            self.device.type, torch.bfloat16, has_fast_bfloat16(self.device)
        ):
            vectors = self.model.get_image_features(**inputs).pooler_output
        return F.normalize(vectors.float(), dim=-1).cpu().numpy()

    @torch.inference_mode()
    def texts(self, sentences: list[str]) -> list[Array]:
        """For each sentence, a row for the whole of it, and then one for each token."""
        config = self.model.config.get_text_config()
        limit = min(
            getattr(config, "max_position_embeddings", 512),
            self.tokenizer.model_max_length,
        )
        lengths = [len(ids) for ids in self.tokenizer(sentences)["input_ids"]]
        if max(lengths) > limit:
            return [
                self.in_halves(s) if n > limit else self.texts([s])[0]
                for s, n in zip(sentences, lengths)
            ]
        full = {"padding": "max_length", "max_length": limit}
        padding = full if "siglip" in config.model_type else {"padding": True}
        inputs = self.tokenizer(
            sentences, return_tensors="pt", padding_side="right", **padding
        )
        encode = (
            self.model.get_text_features if self.has_images else self.model
        )
        output, result = encode(**inputs.to(self.device)), []
        for row, count in enumerate(lengths):
            tokens = output.last_hidden_state[row, :count]
            whole = (
                output.pooler_output[row]
                if self.has_images
                else tokens.mean(dim=0)
            )
            spare = len(whole) - tokens.shape[1]
            rows = [
                F.pad(whole[None], (0, max(-spare, 0))),
                F.pad(tokens, (0, max(spare, 0))),
            ]
            result.append(
                F.normalize(torch.cat(rows), dim=-1).half().cpu().numpy()
            )
        return result

    def in_halves(self, sentence: str) -> Array:
        """A sentence that is too long for the tower, with none of it lost."""
        middle = sentence.rfind(" ", 1, len(sentence) // 2 + 1)
        middle = middle if middle > 0 else len(sentence) // 2
        a, b = self.texts([sentence[:middle], sentence[middle:]])
        return np.concatenate([(a[:1] + b[:1]) / 2, a[1:], b[1:]])


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies 16-bit numbers in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


loaded_towers = lru_cache(maxsize=2)(Towers)


def open_towers(
    name: str | Path, device: torch.device, fingerprint: str | None = None
) -> Towers:
    """A model by name or folder; loaded once, and checked if it is a known one."""
    folder = Path(name).expanduser()
    towers = loaded_towers(
        str(folder.resolve() if folder.is_dir() else name), device
    )
    if fingerprint not in (None, towers.fingerprint):
        raise InputError(
            f"{name}: its weights are not those that the features or the run were "
            f"made with (fingerprint {towers.fingerprint}, not {fingerprint})"
        )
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
    """Sentences as a pretrained encoder sees them."""

    towers: Towers
    max_words: int | None = None
    memory: dict[str, Array] = field(default_factory=dict)

    def check(self, sentence: str, place: str) -> None:
        """Refuse a sentence that is empty, too long, or in a script it cannot read."""
        tokenize(sentence, place)
        tokenizer = self.towers.tokenizer
        ids = tokenizer(sentence, add_special_tokens=False)["input_ids"]
        if not any(
            i != tokenizer.unk_token_id and tokenizer.decode([i]).strip()
            for i in ids
        ):
            raise InputError(
                f"{place}: {self.towers.name} knows no word of {sentence!r:.60}. "
                "Use a model for that language"
            )

    def compute(self, sentences: Iterable[str]) -> dict[str, Array]:
        new = sorted(
            set(sentences) - self.memory.keys(), key=lambda s: (len(s), s)
        )
        groups, found = list(batched(new, 16)), dict[str, Array]()
        for some in progress(groups, "encoding sentences", len(groups)):
            cut = [" ".join(s.split()[: self.max_words]) for s in some]
            found.update(zip(some, self.towers.texts(cut)))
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
