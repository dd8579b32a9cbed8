"""Small data sets, and ways to call the product as its users do."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from tsl_nb.running.cli import main

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
TINY = {"size": "lab", "width": 16, "clips": 12, "epochs": 2, "device": "cpu"}
THINGS = ["door", "window", "book", "lamp"]


def write_dataset(folder, videos=(24, 6, 8)):
    """Each video shows two things; feature k is high while thing k is seen."""
    rng = np.random.default_rng(0)
    (folder / "features").mkdir(parents=True)
    for split, count in zip(("train", "val", "test"), videos):
        entries = {}
        for number in range(count):
            rows = int(rng.integers(20, 30))
            features = rng.normal(0, 0.1, (rows, 6)).astype(np.float32)
            entry = {"duration": rows + 0.5, "timestamps": [], "sentences": []}
            for thing, half in zip(rng.permutation(4), (0, 10)):
                start = half + int(rng.integers(0, 5))
                features[start : start + 5, thing] += 1
                entry["timestamps"].append([start, start + 5])
                entry["sentences"].append(f"someone opens the {THINGS[thing]}")
            entries[f"{split}{number}"] = entry
            np.save(folder / "features" / f"{split}{number}.npy", features)
        (folder / f"{split}.json").write_text(json.dumps(entries))
    return folder


def edit_json(path, change):
    """Let `change` alter a JSON file's contents in place."""
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def options(settings):
    return [
        x for name, value in settings.items() for x in (f"--{name}", value)
    ]


def tsl(*arguments):
    """What a `tsl` command prints, run in this process."""
    with redirect_stdout(io.StringIO()) as printed:
        main([str(argument) for argument in arguments])
    return printed.getvalue()


def shell(program, *arguments, **more):
    """Run one of the environment's programs in a process of its own."""
    return subprocess.run(
        [str(BIN / program), *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        **more,
    )


def weights(run):
    return (run.folder / "model.safetensors").read_bytes()


def start(program, *arguments, **more):
    """Start one of the environment's programs, and read its progress."""
    return subprocess.Popen(
        [str(BIN / program), *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **more,
    )


def wait_for(process, text):
    """Its lines of progress, up to the first that holds `text`."""
    lines = []
    for line in process.stderr:
        lines.append(line)
        if text in line:
            return lines
    raise AssertionError("".join(lines))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


CHROMIUM = next(
    filter(
        None,
        map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]),
    ),
    None,
)

posix = pytest.mark.skipif(
    os.name == "nt", reason="needs what Windows files and processes lack"
)
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
