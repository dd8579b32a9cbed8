"""What a text encoder needs, beyond what its tokenizer does.

An encoder gives good vectors only for text in the form it was trained on. Most
of that form is the tokenizer's work. The rest is a `Phrasing`, which a run
stores, so that it always reads sentences as it did in training.
"""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.files import read_json

POOLINGS = ("mean", "cls", "max", "lasttoken")


@dataclass(frozen=True)
class Phrasing:
    """The defaults hold for a run that stores none."""

    lower: bool = False
    prefix: str = ""
    pooling: str = "mean"  # of tokens, if the model has no vector of its own

    def apply(self, sentence: str) -> str:
        """A sentence in the right case. The prefix is added to each piece."""
        return sentence.lower() if self.lower else sentence

    def stored(self) -> dict[str, Any]:
        """What an encoder's identity says of it."""
        return {} if self == Phrasing() else {"phrasing": asdict(self)}

    @classmethod
    def of(cls, identity: dict[str, Any]) -> Phrasing:
        """The inverse of `stored`."""
        match identity.get("phrasing", asdict(cls())):
            case {
                "lower": bool(lower),
                "prefix": str(prefix),
                "pooling": pooling,
                **others,
            } if pooling in POOLINGS and not others:
                return cls(lower, prefix, pooling)
        raise InputError(
            "the run's config.json: its text_encoder has an unknown phrasing"
        )


def known_to_lack(name: str, file: str) -> bool:
    """Whether the hub need not be asked for a model's file."""
    if Path(name).is_dir():
        return True
    return (
        needs("huggingface_hub").try_to_load_from_cache(name, file) is not None
    )


def settings_file(name: str, file: str) -> dict[str, Any]:
    """One of a model's files of settings; empty if it has none."""
    hub = needs("transformers.utils.hub")
    for local in (True, False):
        if not local and known_to_lack(name, file):
            break
        try:
            path = hub.cached_file(name, file, local_files_only=local)
        except OSError:
            continue
        settings = read_json(Path(path)) if path else {}
        return settings if isinstance(settings, dict) else {}
    return {}


def sentence_encoder_phrasing(name: str) -> Phrasing:
    """What a model's files for sentence-transformers ask for."""
    pool = settings_file(name, "1_Pooling/config.json")
    modes = [pool.get("pooling_mode"), *(key for key in pool if pool[key])]
    found = re.search(
        f"(?:^| |_mode_)({'|'.join(POOLINGS)})", " ".join(map(str, modes))
    )
    general = settings_file(name, "config_sentence_transformers.json")
    prompts = general.get("prompts") or {}
    prefix = prompts.get(general.get("default_prompt_name") or "query", "")
    if not prefix and re.fullmatch(
        r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?", name
    ):
        prefix = "query: "  # only the model card says so
    lower = settings_file(name, "sentence_bert_config.json").get(
        "do_lower_case"
    )
    return Phrasing(bool(lower), str(prefix), found[1] if found else "mean")


def phrasing_of(name: str, model: Any, tokenizer: Any) -> Phrasing:
    """The phrasing that a model was trained with."""
    if "siglip" in model.config.model_type:
        # Both generations saw only lower case. SigLIP's tokenizer sees to
        # that, but the one published with SigLIP 2 does not.
        capital, small = tokenizer(["The", "the"])["input_ids"]
        return Phrasing(lower=capital != small)
    if hasattr(model, "get_text_features"):
        return Phrasing()  # CLIP's and X-CLIP's tokenizers do it all
    return sentence_encoder_phrasing(name)
