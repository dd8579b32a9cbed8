"""Pretrained models, stood in for by tiny ones with random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from numpy.testing import assert_allclose
from PIL import Image

from tsl_nb import InputError
from tsl_nb.data.model_names import for_file, from_file
from tsl_nb.data.phrasing import Phrasing
from tsl_nb.data.towers import FrozenText, Towers, open_towers, stored_text
from tsl_nb.videos.toys import toy_model

CPU = torch.device("cpu")
SIZE = {"hidden_size": 8, "intermediate_size": 8, "vocab_size": 99}
SIZE |= {"num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def towers(folder):
    return open_towers(folder, CPU)


def encoder(config, folder, tokenizer_from):
    """Save a model of another design, with the toy model's tokenizer."""
    torch.manual_seed(0)
    hf.AutoModel.from_config(config).save_pretrained(folder)
    for file in tokenizer_from.glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def test_pictures_become_unit_vectors(towers):
    pictures = [Image.new("RGB", (64, 48), c) for c in ("red", "blue")]
    lengths = np.linalg.norm(towers.images(pictures), axis=1)
    assert_allclose(lengths, 1, rtol=1e-5)


def test_a_sentence_is_the_same_among_others_and_its_end_counts(towers):
    long = "the red square hops and " * 5
    short, spins, grows = towers.texts(
        ["the bar spins", long + "spins", long + "grows"]
    )
    assert_allclose(short, towers.texts(["the bar spins"])[0], atol=1e-3)
    assert len(short) == 1 + 3 and len(spins) == 1 + 26
    assert not np.allclose(spins[0], grows[0], atol=1e-3)


def test_other_weights_are_refused(folder):
    with pytest.raises(InputError, match="its weights are not those"):
        open_towers(folder, CPU, fingerprint="0")


def test_frozen_text_pads_with_zeros_and_refuses_unknown_scripts(towers):
    text = FrozenText(towers)
    padded = text.encode(["the bar spins", "hops"])[np.array([1, 0])]
    assert padded.any(axis=-1).tolist() == [[1, 1, 0, 0], [1, 1, 1, 1]]
    assert_allclose(padded[1], towers.texts(["the bar spins"])[0], atol=1e-3)
    with pytest.raises(InputError, match=r"sentence 2: .* knows no word of"):
        text.encode(["hops", "猫が跳ぶ"])


def test_siglip_reads_lower_case_padded_to_its_full_length(towers):
    inputs = towers.tokenizer(
        ["the red bar"],
        padding="max_length",
        max_length=16,
        return_tensors="pt",
    )
    wanted = towers.model.get_text_features(**inputs).pooler_output[0]
    (rows,) = towers.texts(["The RED Bar"])
    assert_allclose(rows[0], wanted / wanted.norm(), atol=1e-3)


def test_a_run_reads_sentences_as_it_did_in_training(towers):
    def same(identity):
        text = stored_text(json.loads(json.dumps(identity)), CPU, None)
        capital, small = text.encode(["the Red bar", "the red bar"])[[0, 1]]
        return np.allclose(capital, small, atol=1e-3)

    older = {"name": towers.name, "fingerprint": towers.fingerprint}
    assert same(towers.identity) and not same(older)
    assert towers.stamp != towers.fingerprint
    with pytest.raises(InputError, match="unknown phrasing"):
        same(older | {"phrasing": {"lower": "yes"}})


def test_a_sentence_encoder_is_read_as_its_files_say(folder, tmp_path):
    bert = encoder(hf.BertConfig(**SIZE), tmp_path, folder)
    (bert / "1_Pooling").mkdir()
    for name, settings in {
        "1_Pooling/config.json": {
            "pooling_mode_mean_tokens": False,
            "pooling_mode_cls_token": True,
        },
        "config_sentence_transformers.json": {"prompts": {"query": "the "}},
        "sentence_bert_config.json": {"do_lower_case": True},
    }.items():
        (bert / name).write_text(json.dumps(settings))
    towers = open_towers(bert, CPU)
    assert towers.phrasing == Phrasing(True, "the ", "cls")
    (rows,) = towers.texts(["Red bar"])
    (plain,) = towers.texts(["the red bar"], Phrasing())
    assert_allclose(rows, plain[[1, 1, 2, 3]])


TEXT = SIZE | {"bos_token_id": 0, "eos_token_id": 2}
VISION = SIZE | {"image_size": 4, "patch_size": 2}
BOTH = {"text_config": TEXT, "vision_config": VISION, "projection_dim": 16}
DESIGNS = {
    "bert": lambda: hf.BertConfig(**SIZE),
    "t5": lambda: hf.T5Config(
        vocab_size=99, d_model=8, d_ff=8, num_layers=1, num_heads=2
    ),
    "clip": lambda: hf.CLIPConfig(**BOTH),
    "x-clip": lambda: hf.XCLIPConfig(**BOTH),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_other_designs_read_text_and_ignore_padding(folder, tmp_path, design):
    towers = open_towers(encoder(DESIGNS[design](), tmp_path, folder), CPU)
    short, _ = towers.texts(["the bar", "the red square hops"])
    assert len(short) == 1 + 2 and towers.stamp == towers.fingerprint
    assert_allclose(short, towers.texts(["the bar"])[0], atol=1e-3)


@pytest.mark.parametrize(
    ("design", "width"), [("bert", None), ("clip", 16), ("x-clip", 16)]
)
def test_a_projected_sentence_lies_in_the_shared_space(
    folder, tmp_path, design, width
):
    towers = open_towers(encoder(DESIGNS[design](), tmp_path, folder), CPU)
    assert towers.shared_width == width
    if width:
        output = towers.model.text_model(**towers.tokenized(["the bar"]))
        wanted = towers.model.text_projection(output.pooler_output)[0]
        (rows,) = towers.texts(["the bar"])
        assert_allclose(rows[0, :width], wanted / wanted.norm(), atol=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("design", ["siglip", "clip"])
def test_the_fast_copy_gives_the_plain_vectors(
    folder, tmp_path, monkeypatch, design, dtype
):
    if design == "clip":
        folder = encoder(DESIGNS[design](), tmp_path, folder)
        hf.CLIPImageProcessorPil(size=4, crop_size=4).save_pretrained(folder)
    monkeypatch.setattr(
        "tsl_nb.data.towers.fastest_dtype", lambda _: getattr(torch, dtype)
    )
    towers = Towers(str(folder), CPU)
    noise = np.random.default_rng(0).integers(256, size=(5, 4, 4, 3))
    pictures = [Image.fromarray(x) for x in noise.astype("u1")]
    ours = towers.images(pictures)
    inputs = towers.processor(pictures, return_tensors="pt")
    plain = towers.model.get_image_features(**inputs).pooler_output
    assert towers.fast is not None and plain.dtype == torch.float32
    limit = 1e-5 if dtype == "float32" else 0.03
    assert_allclose(ours, plain / plain.norm(dim=1, keepdim=True), atol=limit)
    assert towers.fast.text_model is towers.model.text_model


def test_a_tokenizer_without_its_files_is_not_used(folder, tmp_path):
    bert = encoder(hf.BertConfig(**SIZE), tmp_path / "bert", tmp_path)
    with pytest.raises(InputError, match="tokenizer's files are missing"):
        open_towers(bert, CPU).texts(["the bar"])


def test_a_file_names_a_models_folder_relatively(tmp_path):
    local = {"name": str(tmp_path / "model"), "fps": 1}
    stored = for_file(local, tmp_path / "run")
    assert stored == {"name": "../model", "fps": 1}
    assert from_file(stored, tmp_path / "run") == local
    assert from_file(local, tmp_path) == local  # as older versions wrote it
    hub = {"name": "google/siglip-base-patch16-224"}
    assert for_file(hub, tmp_path) == from_file(hub, tmp_path) == hub
