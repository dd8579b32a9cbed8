"""Is each sentence file that of the sentence which names it?

A file does not say what it was made from, and a wrong one trains and answers
without complaint. So a qid may stand for one sentence only, in all splits
together. The files' lengths should follow the sentences'. And a run notes each
pair that it saw, so that later annotations cannot give a qid to another sentence.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.files import read_json, write_json
from tsl_nb.data.glove import choose_words
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings
from tsl_nb.data.sentences import SentenceFiles, qid_of
from tsl_nb.data.sources import is_store
from tsl_nb.data.words import split_words
from tsl_nb.data.workspace import progress
from tsl_nb.task.spans import Array

SENTENCES = "sentences.json"  # in a run folder
OPT_OUT = "To train on the words instead, set text_encoder none"


def needed(dataset: Dataset) -> list[Record]:
    """The records that can be asked about, which are those with a video."""
    return [r for r in dataset.as_read if r.key in dataset.store]


def named_folder(dataset: Dataset, name: str) -> Path | None:
    """The folder of sentence files that a `text_encoder` names; None for a model."""
    folders = [p for p in dataset.sentence_folders if p.name == name]
    path = Path(name).expanduser()
    if (
        path.is_dir()
        and not (path / "config.json").exists()
        and is_store(path)
    ):
        folders.append(path)
    if len({folder.resolve() for folder in folders}) > 1:
        raise InputError(
            f"text_encoder {name!r} could be {folders[0]} or {folders[1]}. "
            "Write the path of the one that you mean"
        )
    return folders[0] if folders else None


def usual_folder(dataset: Dataset) -> SentenceFiles | None:
    """The one folder beside the features that has files for these qids, if any."""
    fitting = []
    for files in map(SentenceFiles, dataset.sentence_folders):
        if any(r in files for r in dataset.as_read):
            fitting.append(files)
        else:
            what = f"{files.folder} is not used: it has no file for any qid"
            dataset.findings.add("warning", what)
    if len(fitting) > 1:
        raise InputError(
            f"Sentence files found: {', '.join(str(f.folder) for f in fitting)}. "
            f"Set text_encoder to one of them. {OPT_OUT}"
        )
    return fitting[0] if fitting else None


def refuse_shared_qids(records: list[Record], folder: Path) -> None:
    """Stop if two sentences would read one file."""
    first: dict[str | None, Record] = {}
    for r in records:
        other = first.setdefault(qid_of(r), r)
        if other is not r and qid_of(r) is not None:
            raise InputError(
                f"{other.place} and {r.place} both have qid {r.qid}, so one "
                f"file in {folder} would stand for both. Give each sentence "
                f"a qid and a file of its own. {OPT_OUT}"
            )


def refuse_absent(
    files: SentenceFiles, records: list[Record], why: str
) -> None:
    """Stop unless every record has its file."""
    if absent := [r for r in records if r not in files]:
        try:
            files.path_of(absent[0])
        except InputError as error:
            more = f" (and {len(absent) - 1:,} more)" * (len(absent) > 1)
            raise InputError(f"{error}{more}. {why}") from None


def choose_files(dataset: Dataset, name: str | None) -> SentenceFiles | None:
    """The sentence files that a `text_encoder` setting calls for, if any."""
    files = None
    if name == "auto":
        if "fingerprint" not in dataset.store.extractor:
            files = usual_folder(dataset)
    elif name and (folder := named_folder(dataset, name)):
        files = SentenceFiles(folder)
    if files is None:
        return None
    if not dataset.as_read:
        raise InputError(f"{files.folder}: the generated videos have no qids")
    refuse_shared_qids(dataset.as_read, files.folder)
    refuse_absent(files, needed(dataset), OPT_OUT)
    widths = Counter(files.vectors(r).shape[1] for r in needed(dataset)[:5])
    return replace(
        files, width=max(widths, key=widths.__getitem__, default=None)
    )


def check_lengths(
    records: list[Record],
    rows: list[int],
    files: SentenceFiles,
    findings: Findings,
) -> None:
    """Find files whose number of tokens does not follow their sentence's words.

    Only a warning: generated features, and those of a fixed length, need not.
    """
    tokens = np.array(rows) - 1
    words = np.array([len(split_words(r.sentence)) for r in records])
    words = words.clip(max=tokens.max())  # where the encoder cut them
    if len(words) < 30 or tokens.std() < 1 or words.std() < 1:
        return
    if np.corrcoef(words, tokens)[0, 1] < 0.3:
        findings.add(
            "warning",
            f"the files in {files.folder} seem to be of other sentences: long "
            "sentences do not have more tokens. Were the qids numbered again?",
        )
    elif (short := tokens < words - 2).mean() < 0.2:
        for n in np.flatnonzero(short):
            place = (
                f"{files.path_of(records[n])} has {tokens[n]} for {words[n]}"
            )
            findings.add(
                "warning", "sentence files with fewer tokens than words", place
            )


def check_copies(
    records: list[Record], files: SentenceFiles, findings: Findings
) -> None:
    """Find different sentences whose files hold the same features."""
    first: dict[bytes, Record] = {}
    for r in records:
        other = first.setdefault(sha256(files.vectors(r).data).digest(), r)
        if other is not r and split_words(other.sentence) != split_words(
            r.sentence
        ):
            place = f"{files.path_of(r)} repeats {files.path_of(other)}"
            findings.add(
                "warning", "different sentences with the same features", place
            )


def load_files(files: SentenceFiles, dataset: Dataset) -> None:
    """Read and check the files of all a data set's sentences."""
    files.remember(records := needed(dataset))
    findings = Findings()
    findings.add(
        "read",
        f"sentences: {files.width} wide, a file for each qid in "
        f"{files.folder}. A run on them cannot read a new sentence",
    )
    rows = [len(files.vectors(r)) for r in records]
    check_lengths(records, rows, files, findings)
    if not files.max_words:  # cut short, two sentences may well be the same
        check_copies(records, files, findings)
    dataset.findings.update(findings)


def check_text(dataset: Dataset, text_encoder: str = "auto") -> None:
    """Add to the findings how training would read the sentences."""
    name = None if text_encoder.lower() == "none" else text_encoder
    try:
        if needed(dataset) and (files := choose_files(dataset, name)):
            load_files(files, dataset)
            return
    except InputError as error:
        dataset.findings.add("error", str(error))
        return
    if name == "auto":
        extractor = dataset.store.extractor
        name = extractor["name"] if "fingerprint" in extractor else None
    if name:
        dataset.findings.add("read", f"words: the frozen encoder {name}")
    else:
        choose_words(dataset.splits, dataset.glove, dataset.findings)


def note_on(record: Record, rows: Array) -> tuple[str, Array]:
    """A name for a sentence's words, and eight numbers that rounding hardly moves."""
    sums = np.bincount(np.arange(rows.shape[1]) % 8, rows[0], 8)
    sketch = (90 * sums).round().clip(-127, 127).astype(np.int8)
    return digest(split_words(record.sentence))[:8], sketch


def save_pairs(files: SentenceFiles, dataset: Dataset, run: Path) -> None:
    """Note in a run folder which sentence and which features each qid had."""
    notes = {qid_of(r): note_on(r, files.vectors(r)) for r in needed(dataset)}
    pairs = {
        q: f"{words} {sketch.tobytes().hex()}"
        for q, (words, sketch) in notes.items()
    }
    write_json(run / SENTENCES, pairs)


def read_pairs(run: Path, findings: Findings) -> dict[str, tuple[str, Array]]:
    """The inverse of `save_pairs`."""
    with suppress(InputError, AttributeError, ValueError):
        return {
            qid: (
                words,
                np.frombuffer(bytes.fromhex(sketch), np.int8).reshape(8),
            )
            for qid, note in read_json(run / SENTENCES).items()
            for words, sketch in [note.split()]
        }
    what = f"{run / SENTENCES} is missing or damaged, so the qids are taken on trust"
    findings.add("warning", what)
    return {}


def refuse_strangers(
    files: SentenceFiles, records: list[Record], run: Path, findings: Findings
) -> None:
    """Stop unless each record has a sound file, and none contradicts the run's.

    A known qid with another sentence *and* other features is that of new data.
    """
    cannot = (
        f"{run} was trained on sentence files, and cannot read a new sentence. "
        "Name a folder with a file for each qid as text_encoder"
    )
    refuse_shared_qids(records, files.folder)
    refuse_absent(files, records, cannot)
    known, rows = read_pairs(run, findings), []
    for r in progress(records, "checking sentences", len(records)):
        rows.append(len(vectors := files.vectors(r)))
        if (then := known.get(str(qid_of(r)))) is None:
            continue
        words, sketch = note_on(r, vectors)
        is_alike = abs(sketch.astype(int) - then[1]).max() <= 1
        if is_alike and words != then[0]:
            raise InputError(
                f"{r.place}: in training, {files.path_of(r)} was of another "
                f"sentence than {r.sentence!r:.60}. {cannot}"
            )
        if words == then[0] and not is_alike:
            raise InputError(
                f"{files.path_of(r)}: is not what {run} was trained with for "
                f"the sentence at {r.place}. Is it from another text encoder?"
            )
    if records:
        check_lengths(records, rows, files, findings)
