"""Asking Slurm which jobs it still has.

`squeue` is the judge, because every cluster has it. `sacct` needs accounting,
and may call a lost job "running" for ever, so it only ever says how one ended.
"""

import re
import subprocess
from collections.abc import Collection, Iterator
from typing import Any

from tsl_nb.base.errors import InputError

# PREEMPTED and NODE_FAIL are among them: such a job soon shows as pending
# again if it is requeued.
ENDED = {
    "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL",
    "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT",
}  # fmt: skip


class Unanswered(Exception):
    """The scheduler did not answer, so nothing is known about the jobs."""


def slurm_options(text: str) -> dict[str, Any]:
    """`"partition=gpu time=600"` as a dictionary."""
    options: dict[str, Any] = {"time": 24 * 60}  # minutes; then it is requeued
    for word in text.split():
        name, equals, value = word.lstrip("-").partition("=")
        if not equals:
            raise InputError(f"slurm: {word!r} is not NAME=VALUE")
        options[name.replace("-", "_")] = (
            int(value) if value.isdigit() else value
        )
    return options


def ask(*command: str) -> str:
    """What one of Slurm's programs prints."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unanswered(str(error)) from None
    # This is how squeue speaks of a job that it has forgotten.
    if done.returncode and "Invalid job id" not in done.stderr:
        raise Unanswered(done.stderr.strip() or f"status {done.returncode}")
    return done.stdout


def job_ids(text: str) -> Iterator[str]:
    """The jobs that `7`, `7_1` or `7_[0-3,5%2]` stands for."""
    if not (array := re.fullmatch(r"(\d+)_\[([\d,-]+)(%\d+)?\]", text)):
        yield text
        return
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", array[2]):
        for task in range(int(first), int(last or first) + 1):
            yield f"{array[1]}_{task}"


def states(lines: str) -> dict[str, str]:
    """Each job's state, from lines that begin with an id and a state."""
    pairs = re.findall(r"(?m)^\s*([^\s|]+)[ |]+(\w+)", lines)
    return {job: state for ids, state in pairs for job in job_ids(ids)}


def endings(jobs: Collection[str]) -> dict[str, str]:
    """How those jobs ended that the accounts know to be over, if there are any."""
    try:
        lines = ask("sacct", "-nXP", "-o", "JobID,State", "-j", ",".join(jobs))
    except Unanswered:
        return {}
    return {job: end for job, end in states(lines).items() if end in ENDED}


def queued(jobs: Collection[str]) -> set[str]:
    """Those of the jobs that are waiting or running."""
    found: dict[str, str] = {}
    try:
        # One array at a time: a forgotten one may spoil the whole answer.
        for array in {job.partition("_")[0] for job in jobs}:
            lines = ask("squeue", "-h", "-r", "-o", "%i %T", "-j", array)
            found |= states(lines)
    except Unanswered:
        if not endings(jobs).keys() >= set(jobs):
            raise
    return {job for job in jobs if job in found and found[job] not in ENDED}
