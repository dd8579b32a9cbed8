"""One run, from the settings to the results.

The notebook, the command line and Python all call `train`. It checks the
settings, then the data, and only then claims a folder, so a mistake leaves
nothing behind. With several processes all of them train and answer, and rank 0
alone touches the folder.
"""

import json
import math
import time
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from tsl_nb.base.devices import gather, pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.checks import training_rate
from tsl_nb.data.files import write_json, write_text
from tsl_nb.data.places import without_places
from tsl_nb.data.sentence_checks import save_pairs
from tsl_nb.data.sentences import SentenceFiles
from tsl_nb.data.words import Vocabulary
from tsl_nb.data.workspace import rank, say
from tsl_nb.encoders.interface import Model
from tsl_nb.runs.discretion import discreet
from tsl_nb.runs.folders import (
    HISTORY,
    METRICS,
    PREDICTIONS,
    VAL_PREDICTIONS,
    Run,
)
from tsl_nb.runs.modules import Modules, load_modules, main_model, source_of
from tsl_nb.runs.predictions import prediction_lines
from tsl_nb.runs.preparing import Job, prepare
from tsl_nb.runs.resuming import (
    CHECKPOINT,
    History,
    Work,
    adopt,
    check_folder,
    describe_again,
    load_checkpoint,
    locked,
    new_folder,
    save_checkpoint,
)
from tsl_nb.runs.scoring import answer, calibrate, judge, scores_of
from tsl_nb.runs.seen import Seen, save_seen, sketch
from tsl_nb.runs.settings import configure, modules_of
from tsl_nb.runs.stamps import code_stamp
from tsl_nb.runs.team import follow_first, launched, share, team
from tsl_nb.runs.watching import Board
from tsl_nb.training.loop import Diverged, fit
from tsl_nb.training.register import Config, label_of

# Val may use only the kind of label that training has. A model that sees no
# times has nothing to choose by, and keeps its last epoch.
CHOOSE_BY = {"span": ["mIoU"], "frame": ["frame gain"], "video": []}
SMALL_VAL = 100  # sentences

type Scores = dict[str, float]


def count_weights(model: Model) -> int:
    return sum(weight.numel() for weight in model.parameters())


def val_scores(model: Model, job: Job) -> tuple[Scores, Scores]:
    """The scores that choose the epoch; and the first answers' recalls, to watch."""
    if not (measures := CHOOSE_BY[label_of(job.config)]):
        return {}, {}
    answers = answer(model, job.config, job.corpus, job.val, top_k=1)
    scores = scores_of(job.val, answers)
    recall = {k: v for k, v in scores.items() if k.startswith("R@1,")}
    return {measure: scores[measure] for measure in measures}, recall


def score_to_beat(history: History, job: Job) -> float:
    """The best val score among the rivals of the next epoch.

    On a small val split some half-trained epoch nearly always wins by luck, so
    there only the second half of training competes for the final choice.
    """
    half = job.config.epochs // 2
    if len(job.val) < SMALL_VAL and len(history) >= half:
        history = history[half:]
    return max((sum(e["val"].values()) for e in history), default=-math.inf)


def epoch_line(entry: dict[str, Any], epochs: int) -> str:
    scores = (f"  val {by} {score:5.1f}" for by, score in entry["val"].items())
    return (
        f"epoch {entry['epoch']:>3}/{epochs}"
        f"  loss {sum(entry['losses'].values()):7.3f}{''.join(scores)}"
        f" {'*' if entry['best'] else ' '} {entry['seconds']:5.0f} s"
    )


def note_videos(run: Run, job: Job) -> None:
    """Keep what a later run needs to know of the videos that this one learns from."""
    keys = sorted({r.key for r in job.dataset.splits["train"]})
    sketches = sketch(job.corpus.clips[job.corpus.rows[k]] for k in keys)
    own = Seen(run.config.clips, run.config.windowing, keys, sketches)
    save_seen(run.folder, [*(job.start.seen if job.start else []), own])


def run_epochs(run: Run, job: Job) -> None:
    """Train from the last checkpoint on, and keep the epoch that does best on val.

    An interrupted or diverged run still holds its best model so far.
    """
    if not run.config.epochs:
        if not rank():
            run.save_weights(job.model)
            write_json(run.folder / HISTORY, [])
        return
    if not rank():
        note_videos(run, job)
    state, history = share(({}, []) if rank() else load_checkpoint(run))
    started = time.perf_counter() - (history[-1]["seconds"] if history else 0)
    if history:
        say(f"going on after epoch {len(history)}")
    board = None if rank() else Board(run.folder, history)
    try:
        for epoch in fit(job.model, job.lessons, run.config, state):
            val, recall = val_scores(epoch.model, job)
            entry = {
                "epoch": epoch.number,
                "losses": epoch.losses,
                "val": val,
                "recall": recall,
                "best": sum(val.values()) >= score_to_beat(history, job),
                "learning_rate": epoch.learning_rate,
                "seconds": round(time.perf_counter() - started, 1),
                "time": round(time.time(), 1),
            }
            history.append(entry)
            if board:
                save_checkpoint(run, epoch.state, history)
                board.add(entry)
            say(epoch_line(entry, run.config.epochs))
    except Diverged as error:
        if not (history or rank()):
            run.save_weights(error.model)
        raise InputError(
            f"{error}. The last good weights are in {run.folder}"
        ) from None


def conclude(run: Run, job: Job) -> None:
    """Calibrate and score the model that was saved, which is what users get."""
    config, splits, model = run.config, job.dataset.splits, job.model.eval()
    model.load_state_dict(share({} if rank() else run.read_weights()))
    if model.believes and label_of(config) != "video":
        calibrate(model, config, job.corpus, job.val)
        if not rank():
            run.save_weights(model)
    answers = {
        split: answer(model, config, job.corpus, records)
        for split, records in splits.items()
        if split != "train"
    }
    metrics, examples = judge(model, config, job.corpus, splits, answers)
    if rank():
        return
    describe_again(run)
    for split, name in (("val", VAL_PREDICTIONS), ("test", PREDICTIONS)):
        if split in answers:
            lines = prediction_lines(splits[split], answers[split])
            write_text(run.folder / name, lines)
    write_json(run.folder / METRICS, metrics)
    found = [without_places(line) for line in job.dataset.findings.lines()]
    run.save_report(
        {"data": found, "weights": count_weights(model), "examples": examples}
    )


def describe_job(job: Job, folder: Path) -> Run:
    """The run that a job will be."""
    text, source = job.corpus.text, source_of(job.config.model)
    stamps = {"data": job.stamp, "code": code_stamp(job.config)}
    return Run(
        folder,
        job.config,
        job.inputs,
        text if isinstance(text, Vocabulary) else Vocabulary([]),
        job.dataset.store.extractor,
        job.text.identity if job.text else {},
        stamps | ({"module": source.stamp} if source else {}),
        training_rate(job.dataset),
    )


def carry_out(work: Work, run: Run, job: Job, device: torch.device) -> None:
    """Do what is left of a run."""
    if work == "nothing":
        say(f"{run.folder} holds this run, finished")
        return
    job.model.to(device)
    if isinstance(job.text, SentenceFiles) and not rank():
        save_pairs(job.text, job.dataset, run.folder)
    if work == "train":
        model, processes = run.config.model, run.config.processes
        where = f"{device} × {processes}" if processes > 1 else device
        say(
            *job.dataset.findings.lines(),
            f"training {model} ({count_weights(job.model):,} weights) "
            f"on {where}, in {run.folder}",
        )
        run_epochs(run, job)
    conclude(run, job)


def helper_options(config: Config, given: Collection[str]) -> list[str]:
    """The options of `tsl train` with which another process gets this config."""
    if config.processes == 1 or launched():
        return []
    # From the config, where `Path("shapes")` has become "./shapes".
    values = config.model_dump(
        mode="json", include={"model", "dataset", *given}
    )
    return [f"--module={module}" for module in modules_of(config)] + [
        f"--{name}={json.dumps(x) if isinstance(x, list | dict) else x}"
        for name, x in values.items()
    ]


@discreet()
def train(
    run_dir: str | Path | None = None,
    *,
    module: Modules = None,
    **settings: Any,
) -> Run:
    """Train a model and score it, or go on with it.

    `tsl settings` lists the `settings`. `module` names the file or the
    importable module that registers a model of your own.
    """
    follow_first()
    if (own := load_modules(module)) and "model" not in settings:
        settings["model"] = main_model(own)
    settings = {"processes": launched() or 1} | settings
    asked = configure(settings)
    if launched() not in (0, asked.processes):
        raise InputError(
            f"the launcher started {launched()} processes: leave processes out"
        )
    options = helper_options(asked, settings)
    folder = None if run_dir is None else Path(str(run_dir)).expanduser()
    if folder and not rank():
        check_folder(folder, asked.start_from)
    job = prepare(settings)
    config = job.config
    device = pick_device(config.device, config.processes)
    run = describe_job(job, Path() if rank() else folder or new_folder(config))
    with ExitStack() as stack:
        work: Work = "nothing"
        if not rank():
            stack.enter_context(locked(run.folder))
            work = adopt(run)
        stack.enter_context(
            team(config.processes, device, ["train", *options])
        )
        if len(set(gather(str((run.stamps, config))))) > 1:
            raise InputError(
                "the processes differ in their settings, data or code"
            )
        folder, work = share((run.folder, work))
        run = replace(run, folder=folder)
        carry_out(work, run, job, device)
        if not rank():
            (folder / CHECKPOINT).unlink(missing_ok=True)
        gather(None)  # nobody leaves before the results are written
    return run
