"""The checks that `tsl check` and training both run.

They stop for what would make the result wrong, and report the rest.
"""

import hashlib
import heapq
import math
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from tsl_nb.base.errors import InputError
from tsl_nb.data.contents import check_contents, check_shapes
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.durations import Length, check_lengths
from tsl_nb.data.impossible import LONGEST_ROW
from tsl_nb.data.joined import stores_in
from tsl_nb.data.labels import Record
from tsl_nb.data.records import Findings, repair
from tsl_nb.data.survey import Survey, survey


def hold_out(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """Split training records by video, nine to one.

    A hash of the ids picks, so neither the seed nor the file's order matters.
    """
    keys = sorted(
        {r.key for r in records},
        key=lambda k: hashlib.sha256(k.encode()).digest(),
    )
    held = set(keys[: max(1, round(len(keys) / 10))] if len(keys) > 1 else [])
    val = [r for r in records if r.key in held]
    return [r for r in records if r.key not in held], val


def count(records: list[Record]) -> str:
    """The size of a split, in words."""
    return (
        f"{len(records):,} sentences, {len({r.key for r in records}):,} videos"
    )


def check_overlap(dataset: Dataset) -> None:
    """Find videos that are in two splits, which would flatter a score."""
    places = {
        split: {r.key: r.place for r in reversed(records)}
        for split, records in dataset.splits.items()
    }
    for a, b in combinations(places, 2):
        if not dataset.may_share(a, b):
            for key in sorted(places[a].keys() & places[b].keys()):
                place = f"{key}: {places[a][key]} and {places[b][key]}"
                what = f"videos in both {a} and {b}"
                dataset.findings.add("error", what, place)


def check_zeros(dataset: Dataset, absent: list[Record]) -> None:
    """Find ids such as 007 that a spreadsheet has turned into numbers."""
    named = {r.key for records in dataset.splits.values() for r in records}
    padded = {
        key.lstrip("0") or "0": key
        for key in dataset.store.names.keys() - named
        if key.isdigit()
    }
    what = "ids that have lost their leading zeros; format the column as text"
    for key, r in {r.key: r for r in absent if r.key in padded}.items():
        place = f"{r.place} has {key} for {padded[key]}"
        dataset.findings.add("error", what, place)


def usable(dataset: Dataset, split: str) -> list[Record]:
    """A split, repaired; train and val lose the videos with no features."""
    findings, store = dataset.findings, dataset.store
    records = dataset.splits[split]
    findings.add("read", f"{split}: {count(records)}")
    tested = split.startswith("test")
    bare = [r for r in records if not r.spans and r.frame is None]
    if tested and len(bare) == len(records):
        findings.add(
            "read", f"{split}: no labels, so it is answered but not scored"
        )
    else:
        for r in bare:
            findings.add(
                "missing", f"{split}: sentences with no label", r.place
            )
    if several := sum(len(r.spans) > 1 for r in records):
        findings.add(
            "read", f"{split}: {several:,} sentences have several spans"
        )
    records = repair(records, split, findings)
    absent = [r for r in records if r.key not in store]
    fate = "count as misses" if tested else "are left out"
    what = f"{split}: videos with no features, whose {len(absent):,} sentences {fate}"
    for video, key in {r.video: r.key for r in absent}.items():
        lacking = [part.source for part in stores_in(store) if key not in part]
        is_half = len(lacking) < len(stores_in(store))
        findings.add(
            "missing", what, video + f", not in {lacking[0]}" * is_half
        )
    check_zeros(dataset, absent)
    if len(absent) == len(records):
        some = ", ".join(sorted(store.names)[:3]) or "nothing"
        what = f"{split}: no video is in {store.source}, which has {some}"
        findings.add("error", what, records[0].place)
    for r in {r.key: r for r in records if r.key in store}.values():
        if not r.duration:
            what = "videos with no duration (add it to the annotations)"
            findings.add("error", what, r.place)
    return records if tested else [r for r in records if r.key in store]


def check_splits(dataset: Dataset) -> Dataset:
    """The data set with repaired records and a val split."""
    findings = dataset.findings
    splits = {split: usable(dataset, split) for split in dataset.splits}
    check_overlap(dataset)
    if "val" not in splits:
        splits["train"], splits["val"] = hold_out(splits["train"])
        findings.add("read", f"val: {count(splits['val'])}, held out of train")
        if splits["train"] and not splits["val"]:
            findings.add(
                "error", "train has one video; another is needed for val"
            )
    if "test" not in splits:
        findings.add("missing", "test: no such file, so only val is scored")
    checked = replace(dataset, splits=splits)
    check_long_videos(checked)
    return checked


def videos_of(dataset: Dataset) -> dict[str, float]:
    """The duration of each video that has features, in a fixed order."""
    records = (r for split in dataset.splits.values() for r in split)
    durations = {
        r.key: r.duration or 0 for r in records if r.key in dataset.store
    }
    return dict(sorted(durations.items()))


def check_long_videos(dataset: Dataset) -> None:
    """Check the features at once if a long video has few rows.

    They are otherwise checked as they are cached. But by then, durations in
    milliseconds would have filled the cache with thousands of windows a video.
    """
    durations = videos_of(dataset)
    for key in heapq.nlargest(3, durations, key=lambda key: durations[key]):
        with suppress(InputError):  # reported later, with all the others
            if durations[key] > 600 and (
                durations[key] > LONGEST_ROW * len(dataset.store.read(key))
            ):
                trial = replace(dataset, findings=Findings())
                check_features(trial, survey(dataset.store, list(durations)))
                if trial.findings.lines("error"):
                    dataset.findings.update(trial.findings)
                return


def lengths_of(dataset: Dataset, found: Survey) -> dict[str, Length]:
    """What the features and the annotations say of each video's length."""
    by_key: dict[str, list[Record]] = {}
    for records in dataset.splits.values():
        for r in records:
            if r.key in found.rows and r.duration:
                by_key.setdefault(r.key, []).append(r)
    lengths = {}
    for key, records in by_key.items():
        times = [end for r in records for _, end in r.spans]
        times += [r.frame for r in records if r.frame is not None]
        longest = max(records, key=lambda r: r.duration or 0)
        lengths[key] = Length(
            f"{longest.place}: {key}",
            found.rows[key],
            longest.duration or 0,
            max(times, default=math.inf),
        )
    return lengths


def check_durations(
    dataset: Dataset, found: Survey, findings: Findings
) -> None:
    """Check the durations against the rows, and note each video's rate."""
    if not (lengths := lengths_of(dataset, found)):
        return
    # Only `tsl extract` is known to mean rows a second by "fps".
    extractor = dataset.store.extractor
    rate = extractor.get("fps") if "fingerprint" in extractor else None
    sampling = check_lengths(
        list(lengths.values()), findings, rate, dataset.in_seconds
    )
    for key, length in lengths.items():
        dataset.rates[key] = sampling.expected(length.seconds) / length.seconds


def check_features(dataset: Dataset, found: Survey) -> None:
    """Add what a survey of the features shows to the findings.

    It also fills `dataset.rates` with the rows a second that each video should
    have.
    """
    findings = Findings()
    for fault in found.faults:
        findings.add("error", "features that cannot be used", fault)
    if found.rows and check_shapes(found, dataset.store, findings):
        check_contents(dataset, found, findings)
        check_durations(dataset, found, findings)
    dataset.findings.update(findings)


def training_rate(dataset: Dataset) -> float | None:
    """The rows a second by which a run judges the durations that it is given.

    Where features are pooled or capped, it is that of the longest video.
    """
    return min(dataset.rates.values(), default=None)
