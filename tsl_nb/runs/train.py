import math
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tsl_nb.base.devices import gather, pick_device
from tsl_nb.base.errors import InputError
from tsl_nb.data.files import write_json, write_text
from tsl_nb.data.words import Vocabulary
from tsl_nb.data.workspace import rank, say
from tsl_nb.runs.folders import Run
from tsl_nb.runs.predictions import prediction_lines
from tsl_nb.runs.preparing import Job, prepare
from tsl_nb.runs.resuming import (
    CHECKPOINT,
    adopt,
    check_folder,
    load_checkpoint,
    locked,
    new_folder,
    save_checkpoint,
)
from tsl_nb.runs.scoring import answer, judge, scores_of
from tsl_nb.runs.settings import configure
from tsl_nb.runs.stamps import code_stamp
from tsl_nb.runs.team import follow_first, launched, share, team
from tsl_nb.training.loop import Diverged, fit
from tsl_nb.training.register import label_of

CHOOSE_BY = {"span": ["mIoU"], "frame": ["frame gain"], "video": []}


def run_epochs(run: Run, job: Job) -> None:
    """Train from the last checkpoint on, and keep the epoch that does best on val."""
    config = run.config
    state, history = share(({}, []) if rank() else load_checkpoint(run))
    started = time.perf_counter() - (history[-1]["seconds"] if history else 0)
    if history:
        say(f"going on after epoch {len(history)}")
    try:
        for epoch in fit(job.model, job.lessons, config, state):
            val = {
                by: scores_of(
                    job.val, answer(epoch.model, config, job.corpus, job.val)
                )[by]
                for by in CHOOSE_BY[label_of(config)]
            }
            half = config.epochs // 2
            rivals = (
                history[half:]
                if len(job.val) < 100 and epoch.number > half
                else history
            )
            best = max(
                (sum(e["val"].values()) for e in rivals), default=-math.inf
            )
            history.append(
                entry := {
                    "epoch": epoch.number,
                    "losses": epoch.losses,
                    "val": val,
                    "best": sum(val.values()) >= best,
                    "learning_rate": epoch.learning_rate,
                    "seconds": round(time.perf_counter() - started, 1),
                }
            )
            if not rank():
                save_checkpoint(run, epoch.state, history)
            say(
                f"epoch {epoch.number:>3}/{config.epochs}  loss {sum(epoch.losses.values()):7.3f}"
                + "".join(
                    f"  val {by} {score:5.1f}" for by, score in val.items()
                )
                + f"{' *' if entry['best'] else '  '} {entry['seconds']:5.0f} s"
            )
    except Diverged as error:
        if not (history or rank()):
            run.save_weights(error.model)
        raise InputError(
            f"{error}. The last good weights are in {run.folder}"
        ) from None


def conclude(run: Run, job: Job) -> None:
    """Score the best epoch, and write the results."""
    config, splits, model = run.config, job.dataset.splits, job.model.eval()
    model.load_state_dict(
        share({} if rank() else run.load_model().state_dict())
    )
    answers = {
        s: answer(model, config, job.corpus, splits[s])
        for s in splits
        if s != "train"
    }
    metrics, examples = judge(model, config, job.corpus, splits, answers)
    if rank():
        return
    if "test" in answers:
        lines = prediction_lines(splits["test"], answers["test"])
        write_text(run.folder / "predictions.jsonl", lines)
    report = {
        "data": job.dataset.findings.lines(),
        "weights": sum(weight.numel() for weight in model.parameters()),
        "examples": examples,
    }
    write_json(run.folder / "report.json", report)
    write_json(run.folder / "metrics.json", metrics)


def describe_job(job: Job, folder: Path) -> Run:
    """The run that a job will be."""
    text, stamps = job.corpus.text, {"data": job.stamp, "code": code_stamp()}
    words = text if isinstance(text, Vocabulary) else Vocabulary([])
    pretrained = (
        job.dataset.store.extractor,
        job.text.towers.identity if job.text else {},
    )
    return Run(folder, job.config, job.inputs, words, *pretrained, stamps)


def train(run_dir: str | Path | None = None, **settings: Any) -> Run:
    """Train a model and score it, or go on with it. `tsl settings` lists the `settings`."""
    follow_first()
    settings = {"processes": launched() or 1} | settings
    if launched() not in (0, configure(settings).processes):
        raise InputError(
            f"the launcher started {launched()} processes: leave processes out"
        )
    folder = None if run_dir is None else Path(str(run_dir)).expanduser()
    if folder and not rank():
        check_folder(folder)
    job = prepare(settings)
    config, device = job.config, pick_device(job.config.device)
    run = describe_job(job, Path() if rank() else folder or new_folder(config))
    with ExitStack() as stack:
        if not rank():
            stack.enter_context(locked(run.folder))
            adopt(run)
        options = [f"--{name}={value}" for name, value in settings.items()]
        stack.enter_context(
            team(config.processes, device, ["train", *options])
        )
        if len(set(gather(str((run.stamps, config))))) > 1:
            raise InputError(
                "the processes differ in their settings, data or code"
            )
        folder, finished = share((run.folder, run.finished))
        run = replace(run, folder=folder)
        if finished:
            say(f"{folder} holds this run, finished")
        else:
            weights = sum(weight.numel() for weight in job.model.parameters())
            where = (
                f"{device}{f' × {config.processes}' * (config.processes > 1)}"
            )
            say(
                *job.dataset.findings.lines(),
                f"training {config.model} ({weights:,} weights) on {where}, in {folder}",
            )
            run_epochs(run, job)
            conclude(run, job)
        if not rank():
            (folder / CHECKPOINT).unlink(missing_ok=True)
        gather(None)  # nobody leaves before the results are written
    return run
