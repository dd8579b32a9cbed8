"""A file for each sentence, and the checks that it is the right one."""

import numpy as np
import pytest
import torch
from todays_files import read_lines, save, write_layout, write_lines

from tsl_nb import InputError
from tsl_nb.data.datasets import open_dataset
from tsl_nb.data.folds import in_fold
from tsl_nb.data.sentence_checks import check_text, choose_files, load_files
from tsl_nb.data.sentences import SentenceFiles

TOKENS = np.array([[3.0, 4], [0, 2]])
ROWS = [[0.1**0.5, 0.9**0.5], [0.6, 0.8], [0, 1]]  # their mean comes first


@pytest.fixture
def root(tmp_path):
    return write_layout(tmp_path)


def found(root, *levels, name="auto"):
    check_text(data := open_dataset(root), name)
    return "\n".join(data.findings.lines(*levels))


def test_every_way_of_saving_gives_the_same_rows(tmp_path):
    padded = np.r_[TOKENS, [[9, 9]]][None]
    save(tmp_path / "a.npz", last_hidden_state=TOKENS, pooler_output=[1, 0])
    save(
        tmp_path / "b.npz",
        last_hidden_state=padded,
        attention_mask=[[1, 1, 0]],
    )
    save(tmp_path / "c.npz", token=TOKENS, text=np.array([None]))
    np.save(tmp_path / "d.npy", np.r_[TOKENS, [[0, 0]]].astype(">f2"))
    torch.save(torch.tensor(TOKENS), tmp_path / "e.pt")
    for given in (*tmp_path.iterdir(), TOKENS, {"any": TOKENS}):
        rows = SentenceFiles(tmp_path).read(given)
        np.testing.assert_allclose(rows, ROWS, atol=1e-3)
    cut = SentenceFiles(tmp_path, 1, pooled=True).read(tmp_path / "a.npz")
    np.testing.assert_allclose(cut, [[1, 0], ROWS[1]], atol=1e-3)


@pytest.mark.parametrize(
    ("arrays", "fault"),
    [
        ({"last_hidden_state": np.eye(3, 9)}, "is 9 wide"),
        ({"last_hidden_state": np.full((3, 8), np.nan)}, "NaN"),
        ({"last_hidden_state": np.zeros((3, 8))}, "all zeros"),
        ({"last_hidden_state": np.eye(2000, 8)}, "past the limit"),
        ({"last_hidden_state": np.array([None])}, "could run code"),
        ({"a": np.eye(3, 8), "b": np.eye(3, 8)}, "which of"),
    ],
)
def test_a_bad_file_is_named(root, arrays, fault):
    save(root / "clip_text/qid107.npz", **arrays)
    error = found(root, "error")
    assert "qid107.npz" in error and fault in error


def test_each_sentence_needs_exactly_one_file(root):
    (root / "clip_text/qid109.npz").rename(root / "clip_text/108.npz")
    error = found(root, "error")
    assert "test.jsonl, line 1" in error and "no file for qid 109" in error
    assert not found(root, "error", name="none")
    (root / "test.jsonl").unlink()
    assert "108.npz and qid108.npz are both" in found(root, "error")


def test_two_splits_cannot_share_a_qid_even_in_folds(root):
    lines = read_lines(root / "test.jsonl")
    write_lines(root / "test.jsonl", [lines[0] | {"qid": "101.0"}])
    for data in (open_dataset(root), in_fold(open_dataset(root), 0, 2)):
        with pytest.raises(
            InputError, match=r"train.*test.*both have qid 101"
        ):
            choose_files(data, "auto")


def test_a_row_number_names_no_file(root):
    for path in root.glob("*.jsonl"):
        write_lines(path, [x | {"qid": None} for x in read_lines(path)])
    (root / "clip_text/qid101.npz").rename(root / "clip_text/qid0.npz")
    said = found(root)
    assert "clip_text is not used" in said and "learned embeddings" in said
    assert "line 1: has no qid" in found(root, "error", name="clip_text")


def test_files_of_another_numbering_are_noticed(tmp_path):
    root = write_layout(tmp_path, videos=(36, 1, 1))
    assert not found(root, "warning")
    lines = read_lines(root / "train.jsonl")
    moved = [a | {"qid": b["qid"]} for a, b in zip(lines, np.roll(lines, 3))]
    write_lines(root / "train.jsonl", moved)
    assert "seem to be of other sentences" in found(root, "warning")


def test_a_file_that_was_copied_over_another_is_noticed(root):
    first = (root / "clip_text/qid101.npz").read_bytes()
    (root / "clip_text/qid102.npz").write_bytes(first)
    assert "qid102.npz repeats" in found(root, "warning")


def test_the_cache_follows_the_files(root, monkeypatch):
    def loaded():
        files = choose_files(data := open_dataset(root), "auto")
        load_files(files, data)
        for r in data.as_read:
            assert (files.vectors(r) == files.read(files.path_of(r))).all()
        return files.stamp

    first = loaded()
    (root / "clip_text/qid107.npz").touch()
    assert loaded() == first
    save(root / "clip_text/qid107.npz", last_hidden_state=np.eye(3, 8))
    assert (second := loaded()) != first
    monkeypatch.setattr("tsl_nb.data.sentences.atomic", None)
    assert loaded() == second
