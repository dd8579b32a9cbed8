"""A small data set, laid out as Moment-DETR and its successors keep theirs."""

import json

import numpy as np
from support import THINGS

# Annotations, SlowFast, CLIP, and a sentence's file.
LAYOUTS = {
    "moment-detr": (
        "data/highlight_{}_release.jsonl",
        "features/slowfast_features",
        "features/clip_features",
        "features/clip_text_features/qid{}.npz",
    ),
    "lighthouse": (
        "data/qvhighlight/highlight_{}_release.jsonl",
        "features/QVHighlight/slowfast",
        "features/QVHighlight/clip",
        "features/QVHighlight/clip_text/qid{}.npz",
    ),
    "univtg": (
        "data/qvhighlights/metadata/qvhighlights_{}.jsonl",
        "data/qvhighlights/vid_slowfast",
        "data/qvhighlights/vid_clip",
        "data/qvhighlights/txt_clip/{}.npz",
    ),
    "own": ("{}.jsonl", "slowfast", "clip", "clip_text/qid{}.npz"),
}


def save(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays)


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def read_lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def write_layout(root, layout="own", videos=(6, 2, 2)):
    """Each video shows one thing twice, which only its sentence's *file* names.

    CLIP's feature k is high while thing k is seen. Test has no labels.
    """
    names, slowfast, clip, text = LAYOUTS[layout]
    rng, qid = np.random.default_rng(0), 100
    for split, count in zip(("train", "val", "test"), videos):
        lines = []
        for number in range(count):
            video, qid = f"{split}{number}_60.0_100.0", qid + 1
            seen = rng.normal(0, 0.1, (20, 8)).astype(np.float32)
            thing, other = rng.permutation(len(THINGS))[:2]
            starts = rng.permutation([0, 5, 10, 15]).tolist()
            for start, shown in zip(starts, (thing, thing, other, other)):
                seen[start : start + 4, shown] += 1 + (shown == thing)
            motion = rng.random((20 + number % 3, 5), np.float32)
            save(root / clip / f"{video}.npz", features=seen)
            save(root / slowfast / f"{video}.npz", features=motion)
            words = 3 + qid % 7
            tokens = rng.normal(0, 0.1, (words + 2, 8)) + np.eye(8)[thing]
            save(
                root / text.format(qid),
                last_hidden_state=tokens.astype(np.float32),
                pooler_output=np.eye(8, dtype=np.float32)[thing],
            )
            line = {"qid": qid, "query": " ".join(["it"] * words)}
            line |= {"vid": video, "duration": 40}
            if split != "test":
                line["relevant_windows"] = [
                    [2 * s, 2 * s + 8] for s in starts[:2]
                ]
            lines.append(line)
        write_lines(root / names.format(split), lines)
    return root
