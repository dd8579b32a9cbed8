"""The public data sets: their files' names, and where to get them.

We may not pass the data on. The addresses are those that the publishers and the
peers' READMEs give; the links to features are untried.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Benchmark:
    """Where a public data set's files are, and where they come from."""

    folders: tuple[str, ...]  # under data/, in any letter case
    files: dict[str, tuple[tuple[str, ...], str]]  # role: (names, origin)
    features: str
    fps: float | None = None  # for files that count frames and do not say so
    shared_videos: bool = False  # its val and test describe the same ones
    optional: tuple[str, ...] = ("test_iid",)  # roles
    at_top: bool = (
        False  # its own project keeps it right in data/ and features/
    )


GLOVE = "glove.840B.300d.txt (nlp.stanford.edu/data/glove.840B.300d.zip)"
TAN = "github.com/microsoft/VideoX, 2D-TAN/data"
TAN_FEATURES = "rochester.box.com/s/8znalh6y5e82oml2lr7to8s6ntab6mav"
VSLNET = "I3D: app.box.com/s/h0sxa5klco6qve5ahnz50ly2nksmuedw"
CHARADES_TABLES = "ai2-website.s3.amazonaws.com/data/Charades.zip"
CAPTIONS = "cs.stanford.edu/people/ranjaykrishna/densevid/"
TALL = "github.com/yytzsy/SCDM, data/TACOS/datasplit_info"
CD = "github.com/yytzsy/grounding_changing_distribution"
MOMENT_DETR = "github.com/jayleicn/moment_detr"


CHARADES = Benchmark(
    ("charades", "charades-sta", "charades_sta", "charadessta"),
    {
        split: (
            (
                f"charades_sta_{split}.txt",
                f"charades_{split}_release.jsonl",
                f"charades_{split}.jsonl",
                f"charades_sta_{split}_tvr_format.jsonl",
            ),
            f"{TAN}/Charades-STA",
        )
        for split in ("train", "test")
    }
    | {
        f"durations {split}": ((f"Charades_v1_{split}.csv",), CHARADES_TABLES)
        for split in ("train", "test")
    },
    f"vgg_rgb_features.hdf5: {TAN_FEATURES}, or a folder i3d/ from "
    "cvlab.postech.ac.kr/research/LGI/charades_data.tar.gz",
)


ACTIVITYNET = Benchmark(
    ("activitynet", "activitynet_captions", "activitynetcaptions", "anet"),
    {
        "train": (("train.json",), CAPTIONS),
        "val": (("val_1.json", "val.json"), CAPTIONS),
        "test": (("val_2.json", "test.json"), CAPTIONS),
    },
    "sub_activitynet_v1-3.c3d.hdf5: "
    f"activity-net.org/challenges/2016/download.html, or {VSLNET}",
    shared_videos=True,
)


TACOS = Benchmark(
    ("tacos",),
    {
        split: (
            (
                f"{split}.json",
                f"tacos_{split}_release.jsonl",
                f"{split}.jsonl",
            ),
            TALL,
        )
        for split in ("train", "val", "test")
    },
    f"tall_c3d_features.hdf5: {TAN_FEATURES}, or {VSLNET}",
    fps=29.4,
)


QVHIGHLIGHTS = Benchmark(
    ("qvhighlights", "qvhighlight"),
    {
        split: (
            (
                f"highlight_{split}_release.jsonl",
                f"qvhighlights_{split}.jsonl",
                f"{split}.jsonl",
                f"highlight_{split}_with_gt.jsonl",
            ),
            f"{MOMENT_DETR}, data",
        )
        for split in ("train", "val", "test")
    },
    "the folders slowfast_features, clip_features and clip_text_features of "
    f"moment_detr_features.tar.gz: see the README of {MOMENT_DETR}",
    optional=("test",),
    at_top=True,
)


def changed_distribution(parent: Benchmark, prefix: str) -> Benchmark:
    """The out-of-distribution splits of a benchmark, which share its features."""
    names = {"train": "train", "val": "val", "test": "test_ood"}
    names["test_iid"] = "test_iid"
    files: dict[str, tuple[tuple[str, ...], str]] = {
        split: ((f"{prefix}_{name}.json",), CD)
        for split, name in names.items()
    }
    folders = (f"{parent.folders[0]}-cd", *parent.folders)
    return replace(parent, folders=folders, files=files)


BENCHMARKS = {
    "charades": CHARADES,
    "activitynet": ACTIVITYNET,
    "tacos": TACOS,
    "qvhighlights": QVHIGHLIGHTS,
    "charades-cd": changed_distribution(CHARADES, "charades"),
    "activitynet-cd": changed_distribution(ACTIVITYNET, "anet"),
}


def built_in(dataset: str) -> str | None:
    """`shapes` or the benchmark that a `dataset` setting names; None for a folder.

    Only the bare name counts, or `builtin:NAME`. A path, even `./shapes`, is a folder.
    """
    name = dataset.lower().removeprefix("builtin:")
    return name if name == "shapes" or name in BENCHMARKS else None
