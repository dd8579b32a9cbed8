"""`tsl bench`: every case, and the waits that are not a model's.

Those are reading data, embedding frames and starting a command. Each case runs in
a process of its own, so that each has its own peak of memory.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsl_nb.base.devices import pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.checks import check_splits
from tsl_nb.data.datasets import open_dataset
from tsl_nb.data.towers import DEFAULT_EXTRACTOR, open_towers
from tsl_nb.runs.preparing import (
    inputs_of,
    labelled,
    load_corpus,
    measure,
    new_model,
)
from tsl_nb.runs.settings import configure
from tsl_nb.speed.by_hand import BY_HAND_CASES, time_by_hand
from tsl_nb.speed.models import (
    Times,
    time_model,
    time_short_cuts,
    time_tree,
    timed,
)
from tsl_nb.task.batches import training_batches
from tsl_nb.training.loop import Stepper
from tsl_nb.videos.embedding import changed, embed, row_times
from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.toys import toy_video


def write_random_dataset(folder: Path, videos: int) -> Path:
    """Videos of 60 to 200 rows of 500 features, with three sentences each."""
    rng, entries = np.random.default_rng(), {}
    (folder / "features").mkdir(parents=True)
    for video, rows in enumerate(rng.integers(60, 200, videos).tolist()):
        np.save(
            folder / f"features/{video}",
            rng.standard_normal((rows, 500), np.float32),
        )
        said = [
            " ".join(map(str, words))
            for words in rng.integers(1000, size=(3, 12))
        ]
        entries[video] = {
            "duration": rows,
            "timestamps": [[1.5, 30]] * 3,
            "sentences": said,
        }
    (folder / "train.json").write_text(json.dumps(entries))
    return folder


def time_reading(folder: Path, videos: int) -> Times:
    """Getting to the first step; and, for one batch, cutting it and training on it."""
    data, times = write_random_dataset(folder / "data", videos), {}
    for state in ("cold", "warm"):
        start = time.perf_counter()
        dataset = check_splits(open_dataset(data))
        taught = labelled(dataset, "train", configure({}))
        config = configure({"device": "cpu"}, measure(dataset, taught))
        corpus, _ = load_corpus(dataset, config)
        lessons = corpus.lessons(taught)
        model = new_model(
            config,
            inputs_of(corpus, None),
            corpus.clips,
            np.unique(lessons.video),
            None,
        )
        times[f"to the first step, {state} cache"] = 1000 * (
            time.perf_counter() - start
        )
    epoch = partial(
        training_batches, lessons, 32, config.together, np.random.default_rng()
    )
    step, batch = Stepper(model, config), next(epoch())[0]
    times["reading a batch"] = timed(lambda: sum(1 for _ in epoch()), 0) / -(
        -len(lessons) // 32
    )
    return times | {"training on it": timed(lambda: step(batch, 0), 0)}


def time_extraction(
    folder: Path, path: Path | None, name: str = DEFAULT_EXTRACTOR
) -> Times:
    """One second of a video; with no `path`, of a generated film.

    The plain loop takes one frame at a time through the same model in float32.
    Ours includes making the fast copy of the tower, and skips still frames.
    """
    if path is None:
        toy_video(path := folder / "film.mp4")
    video, towers = probe(path), open_towers(name, pick_device("auto"))

    @torch.inference_mode()
    def plain(when: Any) -> Any:
        inputs = (
            towers.processor(p, return_tensors="pt").to(towers.device)
            for p in frames_at(video, when)
        )
        return torch.cat(
            [
                towers.model.get_image_features(**x).pooler_output
                for x in inputs
            ]
        ).cpu()

    times = row_times(video, 1)
    new = [p is not None for p in changed(frames_at(video, times))]
    plain([0])  # the weights are read from the disk at their first use
    start = time.perf_counter()
    ours = torch.tensor(embed(video, towers, 1))
    middle = time.perf_counter()
    theirs = plain(times)
    end = time.perf_counter()
    return {
        "plain float32 loop": 1000 * (end - middle) / len(times),
        "ours": 1000 * (middle - start) / len(times),
        "share of frames that changed": sum(new) / len(times),
        "least cosine between the two": float(
            torch.cosine_similarity(theirs, ours).min()
        ),
    }


def time_start_up(folder: Path) -> Times:
    """Whole commands with next to nothing to do."""
    data = write_random_dataset(folder / "data", 4)
    scripts = Path(sys.executable).parent
    said = json.loads((data / "train.json").read_text())["0"]["sentences"][0]
    answer = {"vid": "0", "query": said, "pred_relevant_windows": [[1, 30]]}
    (folder / "p.jsonl").write_text(json.dumps(answer))
    commands: dict[str, list[Any]] = {
        "tsl --help": ["tsl", "--help"],
        "tsl score": ["tsl", "score", "p.jsonl", data / "train.json"],
        "tsl train, one step": [
            "tsl",
            "train",
            "--dataset",
            data,
            "--epochs",
            "1",
        ],
    }
    if (notebook := Path("nbs/train.ipynb").absolute()).exists():
        given = ["-p", "dataset", data, "-p", "epochs", "1"]
        commands["papermill, one step"] = [
            "papermill",
            notebook,
            "out.ipynb",
            *given,
        ]
    quiet: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "capture_output": True,
        "check": True,
        "cwd": folder,
    }
    return {
        name: timed(
            partial(subprocess.run, [scripts / program, *rest], **quiet), 0
        )
        for name, (program, *rest) in commands.items()
    }


def cases(folder: Path, videos: list[Path]) -> dict[str, Callable[[], Times]]:
    """Every case by name, small and large. They may write in `folder`."""
    sizes = [
        ("compact", 32),
        ("compact", 128),
        ("compact", 512),
        ("paper", 200),
    ]
    films: Sequence[tuple[str, Path | None]] = [
        (path.name, path) for path in videos
    ] or [("a generated film", None)]
    return {
        **{
            f"{name} {preset}, {clips} clips": partial(
                time_model, name, preset, clips
            )
            for name in ("apgn", "mhst")
            for preset, clips in sizes
        },
        **{
            f"{name} compact, 32 clips": partial(
                time_model, name, "compact", 32
            )
            for name in ("scdm", "cmin", "lgi", "drn", "2d-tan", "wstan")
        },
        **{
            f"by hand: {piece}, {name} {preset}, {clips} clips": partial(
                time_by_hand, piece, name, preset, clips
            )
            for piece, name, preset, clips in BY_HAND_CASES
        },
        **{f"tree, {n} clips": partial(time_tree, n) for n in (256, 2560)},
        **{
            f"short cuts, width {w}, {n} clips": partial(time_short_cuts, w, n)
            for w, n in [(64, 128), (512, 200)]
        },
        **{
            f"reading, {n} videos": partial(time_reading, folder / str(n), n)
            for n in (300, 3000)
        },
        **{
            f"extraction, {name}": partial(time_extraction, folder, path)
            for name, path in films
        },
        "start-up": partial(time_start_up, folder),
    }


def run_case(case: Callable[[], Times], threads: int, cache: Path) -> Times:
    os.environ |= {"TSL_CACHE": str(cache), "OMP_NUM_THREADS": str(threads)}
    torch.set_num_threads(threads)
    times = case()
    if sys.platform == "win32":  # which keeps no such record
        return times
    import resource

    unit = 2**20 if sys.platform == "darwin" else 2**10
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return times | {"peak memory (MB)": peak / unit}


def benchmark(only: str, threads: int, videos: list[Path]) -> None:
    """Run and print the cases whose names hold `only`."""
    with tempfile.TemporaryDirectory() as folder:
        every = cases(Path(folder), videos)
        if not (chosen := [name for name in every if only in name]):
            raise InputError(
                f"no case has {only!r} in its name: {'; '.join(every)}"
            )
        print(
            f"Milliseconds, on {pick_device('auto')} with {threads} thread(s), "
            f"torch {torch.__version__}"
        )
        for name in chosen:
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
                times = pool.submit(
                    run_case, every[name], threads, Path(folder) / "cache"
                ).result()
            print(
                name,
                *(f"  {k:<32} {v:10.3f}" for k, v in times.items()),
                sep="\n",
                flush=True,
            )
