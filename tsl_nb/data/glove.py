"""Word vectors from a GloVe file (Pennington et al., 2014).

The largest file is 5 GB of text, of which a run needs a sliver, and nearly all
the cost of reading it is in parsing numbers. So one pass notes where each word's
line begins, and runs jump to the lines that they need. A run stores its
vectors, and never needs the file again.
"""

import zlib
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import cache_slot, digest
from tsl_nb.data.features import file_stamp, reading
from tsl_nb.data.files import atomic
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.data.words import WORD, tokenize
from tsl_nb.task.spans import Array


def scan(path: Path) -> Iterator[bytes]:
    """Index lines of `word line offset`, for words that a sentence can hold.

    A few of GloVe's words hold spaces. Ours never do, so those are passed over.
    """
    offset, spaces = 0, None
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            start, offset = offset, offset + len(line)
            line = line.removeprefix(b"\xef\xbb\xbf").strip()
            if not line or (
                number == 1 and line.replace(b" ", b"", 1).isdigit()
            ):
                continue  # word2vec's text files begin with two counts
            word = line.replace(b"\t", b" ", 1).partition(b" ")[0]
            gaps = line.count(b" ") + line.count(b"\t")
            spaces = gaps if spaces is None else spaces
            if gaps < max(spaces, 1):
                raise InputError(
                    f"{path}, line {number}: has {gaps} numbers, not "
                    f"{spaces or 'a vector'}. Is the file cut short?"
                )
            if gaps == spaces and WORD.fullmatch(
                word.decode(errors="replace")
            ):
                yield b"%s %d %d\n" % (word, number, start)


def index(path: Path) -> Iterator[tuple[str, int, int]]:
    """Each word of a GloVe file, with its line number and offset; cached."""
    stamp = digest("version 1", file_stamp(path))
    with cache_slot(f"glove{digest(path.resolve())}", stamp) as entry:
        entry = entry.with_suffix(".txt")
        if not entry.exists():
            with atomic(entry) as draft:
                draft.writelines(scan(path))
        with entry.open(encoding="utf-8", errors="replace") as file:
            for line in file:
                word, number, offset = line.split(" ")
                yield word, int(number), int(offset)


COMMON_WORDS = 30_000  # kept too, so that an ordinary new word has a vector


def parse_vector(line: bytes, place: str) -> Array:
    """The numbers after a line's word, in half precision."""
    with suppress(ValueError):
        vector = np.array(line.split()[1:], dtype=np.float32)
        if (np.abs(vector) < 6e4).all():
            return vector.astype(np.float16)
    raise InputError(f"{place}: is not a word and its numbers")


def parse_glove(path: Path, wanted: set[str]) -> dict[str, Array]:
    """Half-precision vectors of the `wanted` words and of the commonest.

    Where a file tells `Door` from `door`, the lower-case line wins, and else
    the first.
    """
    lines: dict[str, tuple[int, int]] = {}
    exact = set()
    for written, number, offset in index(path):
        word = written.casefold()
        if word in lines:
            keep = written == word and word not in exact
        else:
            keep = len(lines) < COMMON_WORDS or word in wanted
        if keep:
            lines[word] = number, offset
            if written == word:
                exact.add(word)
    vectors = {}
    with path.open("rb") as file:
        for word, (number, offset) in lines.items():
            file.seek(offset)
            place = f"{path}, line {number}"
            vectors[word] = parse_vector(file.readline(), place)
    if not vectors:
        raise InputError(f"{path}: holds no word vectors")
    return vectors


def read_glove(path: Path, wanted: set[str]) -> dict[str, Array]:
    """`parse_glove`, cached for the next run on the same words."""
    if not path.is_file():
        raise InputError(f"{path}: no such file of word vectors")
    stamp = digest("version 1", file_stamp(path), sorted(wanted))
    with cache_slot(f"words{digest(path.resolve())}", stamp) as entry:
        if not (entry := entry.with_suffix(".npz")).exists():
            vectors = parse_glove(path, wanted)
            with atomic(entry) as file:
                np.savez(
                    file,
                    words="\n".join(vectors),
                    rows=np.stack([*vectors.values()]),
                )
        with reading(str(entry)), np.load(entry) as saved:
            return dict(zip(str(saved["words"]).split("\n"), saved["rows"]))


def note_lacking(
    used: dict[str, Counter[str]], known: Container[str], findings: Findings
) -> None:
    """Say what share of each split's words has no vector."""
    for split, counts in used.items():
        if lacking := [w for w, _ in counts.most_common() if w not in known]:
            share = sum(counts[word] for word in lacking) / counts.total()
            some = ", ".join(lacking[:4])
            findings.add(
                "missing",
                f"{split}: {share:.1%} of words have no vector ({some})",
            )


def choose_words(
    splits: dict[str, list[Record]], glove: Path | None, findings: Findings
) -> tuple[list[str], Array | None]:
    """A run's words, and their frozen vectors if there is a GloVe file.

    The words of val and test then get vectors too. That is no leak, as frozen
    vectors owe nothing to those splits. A training word that GloVe lacks gets a
    fixed random vector, so that it can still be told from others.
    """
    used = {
        split: Counter(word for r in records for word in tokenize(r.sentence))
        for split, records in splits.items()
    }
    trained = sorted(used["train"])
    if glove is None:
        findings.add(
            "read", "words: learned embeddings, as there is no GloVe file"
        )
        note_lacking(used, used["train"], findings)
        return trained, None
    findings.add("read", f"words: GloVe vectors from {glove}")
    vectors = read_glove(glove, {word for c in used.values() for word in c})
    note_lacking(used, vectors, findings)
    known = np.stack(list(vectors.values()))
    spread = known[:1000].astype(np.float32).std()
    for word in trained:
        if word not in vectors:
            rng = np.random.default_rng(zlib.crc32(word.encode()))
            vectors[word] = rng.normal(0, spread, known.shape[1:])
    return list(vectors), np.array(list(vectors.values()), dtype=np.float16)
