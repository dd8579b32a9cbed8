"""Video files and a model to practise on, with no camera and no download.

An image model sees one frame at a time, and so sees who is there and not what
they do. In these films the actors therefore come on one after another.
"""

import re
from pathlib import Path
from random import Random

import numpy as np
import torch
from PIL import Image

from tsl_nb.base.errors import needs
from tsl_nb.data.pixels import render
from tsl_nb.task import scenes
from tsl_nb.videos.previews import encode


def toy_video(path: Path, acts: int = 4) -> list[scenes.Caption]:
    """Write a film, seeded by its name; say what happens, in frames of `FPS`."""
    rng, films, said = Random(path.stem), [], list[scenes.Caption]()
    for act, colour in enumerate(rng.sample(scenes.COLOURS, acts)):
        frames = scenes.FPS * rng.randint(2, 5)
        actor = (colour, rng.choice(scenes.SHAPES))
        event = scenes.Event(0, rng.choice(list(scenes.VERBS)), 0, frames)
        scene = scenes.Scene(
            f"{path.stem} {act}", (actor,), (event,), (), frames
        )
        start = said[-1].end if said else 0
        sentence = f"the {' '.join(actor)} {scenes.VERBS[event.action][0]}"
        said.append(scenes.Caption("plain", sentence, start, start + frames))
        films.append(render(scene))
    pictures = (
        Image.fromarray(f).resize((192, 192)) for f in np.concatenate(films)
    )
    path.write_bytes(
        encode((n / scenes.FPS, p) for n, p in enumerate(pictures))
    )
    return said


def toy_model(folder: Path, seed: int = 0) -> Path:
    """Save a tiny SigLIP with random weights, which knows the words of `shapes`.

    Its towers agree about nothing, so it cannot search untrained. But a random
    projection that is blind to position still tells red from blue, and that is
    enough to train on.
    """
    hf = needs("transformers")
    phrases = [*scenes.COLOURS, *scenes.SHAPES, *scenes.VERBS.values(), "the"]
    words = ["[PAD]", "[UNK]", *sorted(set(re.findall(r"\w+", str(phrases))))]
    tokenizers = needs("tokenizers")
    numbers = {word: number for number, word in enumerate(words)}
    splitter = tokenizers.Tokenizer(
        tokenizers.models.WordLevel(numbers, "[UNK]")
    )
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    size = {"hidden_size": 32, "intermediate_size": 64}
    size |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    config = hf.SiglipConfig(
        text_config=size
        | {"vocab_size": len(words), "max_position_embeddings": 16},
        vision_config=size | {"image_size": 4, "patch_size": 1},
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = hf.SiglipModel(config)
    model.vision_model.embeddings.position_embedding.weight.data.zero_()
    for part in (
        model,
        hf.SiglipImageProcessorPil(size={"height": 4, "width": 4}),
        hf.PreTrainedTokenizerFast(
            tokenizer_object=splitter, pad_token="[PAD]", unk_token="[UNK]"
        ),
    ):
        part.save_pretrained(folder)
    return folder
