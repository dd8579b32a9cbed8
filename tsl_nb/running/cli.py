"""The `tsl` command.

Each command is a few lines around the library. Results go to standard output,
and everything else to standard error. Each imports what it needs when it runs,
so `tsl --help` and `tsl score` never wait for torch.
"""

import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter

from tsl_nb.analysis.commands import compare, failures
from tsl_nb.base.errors import InputError
from tsl_nb.book.commands import grade, labs
from tsl_nb.running.cache_command import cache
from tsl_nb.videos.commands import extract, locate

app = App(
    name="tsl",
    help="Find the moment in a video that a sentence describes.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


@app.command
def train(
    *,
    run_dir: Path | None = None,
    module: list[str] | None = None,
    **settings: str,
) -> None:
    """Train a model, and print its scores.

    Parameters
    ----------
    run_dir
        A new folder, or that of an interrupted run to go on with.
        Default: a new one under runs/.
    module
        A .py file, or an importable module, that registers a model of your own.
    settings
        Any setting, as --name VALUE. The usual ones are
        --model apgn|mhst|scdm|cmin|lgi|drn|2d-tan|wstan,
        --dataset NAME_OR_FOLDER, --preset compact|paper,
        --size lab|small|paper, --seed N, --epochs N and
        --start-from RUN. "tsl settings" lists all.
    """
    from tsl_nb.data.workspace import rank
    from tsl_nb.runs import train

    given = {name.replace("-", "_"): value for name, value in settings.items()}
    run = train.train(run_dir, module=module, **given)
    if not rank():
        from tsl_nb.running.report import summary

        print(summary(run))


@app.command
def settings(
    model: str | None = None,
    *,
    preset: str = "compact",
    module: list[str] | None = None,
) -> None:
    """List a model's settings, with a preset's values.

    In the compact preset, clips, epochs and the dropouts follow the data.

    Parameters
    ----------
    model
        Default: apgn, or the module's own.
    preset
        compact or paper.
    module
        A .py file, or an importable module, that registers a model of your own.
    """
    from tsl_nb.running.config import describe
    from tsl_nb.runs.modules import load_modules, main_model
    from tsl_nb.runs.settings import configure

    own = load_modules(module)
    model = model or (main_model(own) if own else "apgn")
    print(describe(configure({"model": model, "preset": preset})))


@app.command
def table(
    name: str,
    *,
    run_dir: Path | None = None,
    dry_run: bool = False,
    module: list[str] | None = None,
    **settings: str,
) -> None:
    """Train a table's rows, and show them beside the published figures.

    Parameters
    ----------
    name
        apgn-1 to apgn-10, mhst-1 to mhst-7, all, apgn-all, mhst-all,
        or a .toml file.
    run_dir
        Where the runs and the table's files go. Default: runs/tables.
    dry_run
        Only list the runs, name the missing files, and estimate the hours,
        memory and disk.
    module
        A .py file, or an importable module, that registers a row's model.
        It may be given several times.
    settings
        --seeds N, --folds N to cross-validate, --jobs N, --cluster slurm,
        --slurm "partition=gpu", and any setting of tsl train.
    """
    from tsl_nb.tables.run import run_table, stop_on_failures, table_text

    given = {name.replace("-", "_"): value for name, value in settings.items()}
    outcome = run_table(name, run_dir, dry_run=dry_run, module=module, **given)
    print(table_text(outcome))
    stop_on_failures(outcome)


@app.command
def predict(
    run: Path,
    annotations: Path,
    *,
    features: str,
    fps: float | None = None,
    device: str = "auto",
    text_encoder: str | None = None,
    module: list[str] | None = None,
) -> None:
    """Write a trained model's answers to standard output, as JSON Lines.

    Parameters
    ----------
    run
        A run folder.
    annotations
        Sentences with their videos and durations. Labels are not needed.
    features
        A folder of feature files, or one HDF5 file; a+b joins two.
    fps
        The annotations count frames, at this rate.
    device
        auto, cpu, cuda or mps.
    text_encoder
        Where the run's pretrained text encoder now is, if it has moved; or
        the folder of sentence files, for a run that was trained on such.
    module
        The .py file or the importable module of a model of your own.
    """
    from tsl_nb.data.annotations import read_annotations
    from tsl_nb.data.records import Findings
    from tsl_nb.data.workspace import say
    from tsl_nb.runs.localizer import Localizer
    from tsl_nb.runs.streaming import open_features, predict_lines

    records, findings = read_annotations(annotations, fps), Findings()
    localizer = Localizer.load(run, device, text_encoder, module)
    store = open_features(localizer.run, features)
    lines = predict_lines(localizer, records, store, findings)
    say(*findings.lines())
    sys.stdout.writelines(lines)


@app.command
def score(
    predictions: Path,
    annotations: Path,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    rule: Literal["strict", "inclusive", "clips"] = "strict",
    clips: int = 200,
    no_clip: bool = False,
    fps: float | None = None,
) -> None:
    """Score anyone's predictions.

    Parameters
    ----------
    predictions
        JSON Lines with vid, query and pred_relevant_windows, best first.
    annotations
        The true spans.
    as_json
        Print the scores as one JSON object.
    rule
        A hit is IoU above the threshold, at or above it, or that on whole clips.
        mAP always follows QVHighlights' own rule.
    clips
        How many clips a video has under the rule "clips".
    no_clip
        Take true spans as written, even past the end of the video.
    fps
        The annotations count frames, at this rate.
    """
    from tsl_nb.data.annotations import read_annotations
    from tsl_nb.data.records import Findings, repair
    from tsl_nb.data.workspace import say
    from tsl_nb.runs.pairing import pair
    from tsl_nb.runs.predictions import evaluate, read_predictions
    from tsl_nb.task.metrics import intervals, summarise

    if clips < 1:
        raise InputError(f"clips must be 1 or more, not {clips}")
    records, findings = read_annotations(annotations, fps), Findings()
    if not no_clip:
        records = repair(records, "truth", findings)
    given = list(read_predictions(predictions))
    if not given:
        raise InputError(f"{predictions}: holds no predictions")
    answers = pair(given, records, annotations, findings)
    marks, marked = evaluate(records, answers, rule, clips, with_map=True)
    if not marked:
        raise InputError(
            f"{annotations}: has no start and end times to score against"
        )
    if unmarked := len(records) - len(marked):
        findings.add(
            "missing",
            f"{unmarked:,} sentences have no true span, and are not scored",
        )
    say(*findings.lines())
    if as_json:
        print(json.dumps(summarise(marks)))
        return
    bounds = intervals(marks, [r.key for r in marked])
    print(
        f"{len(marked):,} sentences, rule {rule}, with 95% intervals over videos"
    )
    for name, value in summarise(marks).items():
        print(
            f"{name:<12} {value:6.2f}  ({bounds[name][0]:.1f} to {bounds[name][1]:.1f})"
        )


@app.command
def check(
    dataset: str,
    *,
    features: str | None = None,
    fps: float | None = None,
    text_encoder: str = "auto",
) -> None:
    """Say what was read, repaired, dropped and missing. Fails if training would stop.

    Parameters
    ----------
    dataset
        A name or a folder.
    features
        Which features: part of their name, or a path; a+b joins two.
    fps
        The annotations count frames, at this rate.
    text_encoder
        Which folder of sentence files, or none.
    """
    from tsl_nb.data.checks import check_features, check_splits, videos_of
    from tsl_nb.data.datasets import open_dataset
    from tsl_nb.data.sentence_checks import check_text
    from tsl_nb.data.survey import survey

    data = check_splits(open_dataset(dataset, features, fps))
    check_features(data, survey(data.store, list(videos_of(data))))
    check_text(data, text_encoder)
    print(*data.findings.lines(most=4), sep="\n")
    if data.findings.lines("error"):
        raise InputError(f"{dataset}: training would stop at the errors above")


@app.command
def bench(*videos: Path, only: str = "", threads: int = 1) -> None:
    """Time training, answering, reading, extraction and start-up, with peak memory.

    Parameters
    ----------
    videos
        Time extraction on these, and not on a generated film.
    only
        Run the cases whose names hold this, such as "apgn" or "tree".
    threads
        CPU threads to use.
    """
    from tsl_nb.speed.benchmark import benchmark

    benchmark(only, max(threads, 1), list(videos))


for function in (compare, failures, extract, locate, cache, labs, grade):
    app.command(function)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What the user can mend, even a full disk, ends in one line."""
    # The terminal may not know every script.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `tsl predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError, CycloptsError) as error:
        sys.exit(f"tsl: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        sys.exit(130)
