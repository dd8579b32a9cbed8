import hashlib
from collections import Counter
from dataclasses import replace

import numpy as np

from tsl_nb.data.clips import Survey
from tsl_nb.data.datasets import Dataset
from tsl_nb.data.records import Findings, repair
from tsl_nb.task.labels import Record


def hold_out(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """Split training records by video, nine to one."""
    keys = sorted(
        {r.key for r in records},
        key=lambda k: hashlib.sha256(k.encode()).digest(),
    )
    held = set(keys[: max(1, round(len(keys) / 10))] if len(keys) > 1 else [])
    val = [r for r in records if r.key in held]
    return [r for r in records if r.key not in held], val


def count(records: list[Record]) -> str:
    return (
        f"{len(records):,} sentences, {len({r.key for r in records}):,} videos"
    )


def check_overlap(splits: dict[str, list[Record]], findings: Findings) -> None:
    """Find training videos that are in another split too."""
    trained = {r.key for r in splits["train"]}
    for split, records in splits.items():
        if split != "train":
            for key in sorted(trained & {r.key for r in records}):
                what = f"videos in both train and {split}"
                findings.add(
                    "warning" if split == "val" else "error", what, key
                )


def usable(dataset: Dataset, split: str) -> list[Record]:
    """A split, repaired; train and val lose the videos with no features."""
    findings, store = dataset.findings, dataset.store
    records = dataset.splits[split]
    findings.add("read", f"{split}: {count(records)}")
    for r in records:
        if not r.spans and r.frame is None:
            findings.add(
                "missing", f"{split}: sentences with no label", r.place
            )
    records = repair(records, split, findings)
    tested = split.startswith("test")
    absent = [r for r in records if r.key not in store]
    fate = "count as misses" if tested else "are left out"
    what = f"{split}: videos with no features, whose {len(absent):,} sentences {fate}"
    for video in dict.fromkeys(r.video for r in absent):
        findings.add("missing", what, video)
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
    check_overlap(dataset.splits, findings)
    if "val" not in splits:
        splits["train"], splits["val"] = hold_out(splits["train"])
        findings.add("read", f"val: {count(splits['val'])}, held out of train")
        if splits["train"] and not splits["val"]:
            findings.add(
                "error", "train has one video; another is needed for val"
            )
    if "test" not in splits:
        findings.add("missing", "test: no such file, so only val is scored")
    return replace(dataset, splits=splits)


def videos_of(dataset: Dataset) -> dict[str, float]:
    """The duration of each video that has features, in a fixed order."""
    records = (r for split in dataset.splits.values() for r in split)
    durations = {
        r.key: r.duration or 0 for r in records if r.key in dataset.store
    }
    return dict(sorted(durations.items()))


def check_lengths(
    rows: dict[str, int], seconds: dict[str, float], findings: Findings
) -> None:
    """Find videos whose number of rows does not fit their duration."""
    keys = [key for key in rows if key in seconds]
    if not keys:
        return
    have = np.array([rows[key] for key in keys])
    duration = np.array([seconds[key] for key in keys])
    common, times = Counter(have.tolist()).most_common(1)[0]
    rate = np.median(have / duration)
    expected = rate * duration
    if (
        times > max(1, 0.9 * len(keys))
        and np.ptp(duration[have == common]) > 0.1 * duration.max()
    ):
        findings.add("read", f"features: pooled to {common} rows a video")
        expected = np.full(len(keys), common)
    else:
        findings.add("read", f"features: about {rate:.3g} rows a second")
        if common == have.max() and times > max(2, 0.05 * len(keys)):
            short = have < common  # the rest were capped
            rate = (
                np.median((have / duration)[short])
                if short.mean() > 0.1
                else rate
            )
            expected = np.minimum(rate * duration, common)
    odd = np.abs(have - expected) > 2 + 0.35 * np.maximum(have, expected)
    for i in np.flatnonzero(odd):
        place = f"{keys[i]} has {have[i]} rows for {duration[i]:g} s, not about {expected[i]:.0f}"
        findings.add(
            "warning", "feature lengths that do not fit the duration", place
        )


def check_features(dataset: Dataset, found: Survey) -> None:
    """Add what a survey of the features shows to the findings."""
    findings, source = dataset.findings, dataset.store.source
    for fault in found.faults:
        findings.add("error", "features that cannot be used", fault)
    for usual, _ in Counter(found.widths.values()).most_common(1):
        findings.add("read", f"features: {usual} wide, from {source}")
        for key, width in found.widths.items():
            if width != usual:
                what = f"{source}: features that are not {usual} wide like the rest"
                findings.add("error", what, f"{key} is {width} wide")
    seconds = {key: s for key, s in videos_of(dataset).items() if s}
    check_lengths(found.rows, seconds, findings)
