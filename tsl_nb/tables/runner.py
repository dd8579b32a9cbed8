"""One run of a table: an execution of the training notebook.

Each has a kernel of its own. So a crash takes down one run, and every run
leaves its report beside its folder. Since a run goes on where it stopped, to
retry one is simply to start it again.
"""

import re
import shutil
import time
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.cache import locked
from tsl_nb.data.files import read_json, write_json, write_text
from tsl_nb.data.places import without_places
from tsl_nb.data.workspace import say
from tsl_nb.runs.identity import is_described
from tsl_nb.runs.modules import is_edited, load_modules
from tsl_nb.runs.settings import as_meant, configure
from tsl_nb.tables.planning import Planned, identifier
from tsl_nb.training.recipes import Values

NOTEBOOK = files("tsl_nb") / "_train.ipynb"  # `make export` copies it there


def shareable(settings: Values) -> Values:
    """Settings with no absolute path in them, and no user's name."""

    def clean(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [clean(name, each) for each in value]
        if not isinstance(value, str | Path):
            return value
        text = str(as_meant(name, value))
        short = without_places(text)
        is_folder = built_in(short) and not built_in(text)
        return f"./{short}" if is_folder else short

    return {name: clean(name, value) for name, value in settings.items()}


def parameters_of(run: Planned) -> Values:
    """A run's parameters. In the notebook, None leaves a setting to its preset."""
    found: Values = {"run_dir": str(run.folder)}
    if run.modules:
        found["module"] = list(run.modules)
        found["model"] = configure(run.settings).model
    for name, value in run.settings.items():
        meant = as_meant(name, value)
        found[name] = "none" if meant is None else meant
        if isinstance(meant, tuple):  # papermill would write it as text
            found[name] = list(meant)
    return found


def shareable_report(notebook: Any, parameters: Values) -> Any:
    """An executed notebook, without the paths of the machine that ran it."""
    from papermill.translators import translate_parameters

    def clean(lines: list[str]) -> list[str]:
        # Colours would hide where a path begins.
        plain = (re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines)
        return [without_places(line) for line in plain]

    parameters = shareable(parameters)
    notebook["metadata"]["papermill"] |= {
        "parameters": parameters,
        "input_path": "train.ipynb",
        "output_path": None,
    }
    for cell in notebook["cells"]:
        if "injected-parameters" in cell["metadata"].get("tags", ()):
            cell["source"] = translate_parameters("", "python", parameters)
        for output in cell.get("outputs", ()):
            for key in output.keys() & {"text", "traceback"}:
                output[key] = clean(output[key])
            if "evalue" in output:
                output["evalue"] = without_places(output["evalue"])
    return notebook


def execute(run: Planned, gpus: str | None = None) -> None:
    """Run the notebook, and leave its report whether or not it fails."""
    import papermill  # slow to import

    parameters = parameters_of(run)
    # Jobs are threads, which share an environment, so each kernel sets its own.
    choose = f"import os; os.environ['CUDA_VISIBLE_DEVICES'] = {gpus!r}"
    arguments = [f"--IPKernelApp.exec_lines={choose}"] if gpus else []
    # Papermill writes elsewhere, so that a kill leaves no paths in `runs/`.
    with TemporaryDirectory() as folder, as_file(NOTEBOOK) as notebook:
        draft = Path(folder) / "report.ipynb"
        try:
            papermill.execute_notebook(
                notebook,
                draft,
                parameters,
                progress_bar=False,
                request_save_on_cell_execute=False,
                extra_arguments=arguments,
            )
        finally:
            if draft.exists():
                report = shareable_report(read_json(draft), parameters)
                write_json(run.file(".ipynb"), report)


def has_changed(run: Planned) -> bool:
    """Whether the data or the code are no longer those of the folder's name."""
    if run.modules and is_edited(configure(run.settings).model):
        return True
    return bool(run.identity) and identifier()(run.settings) != run.identity


def set_aside(run: Planned) -> None:
    """Make way for a fresh start, and keep the last thing that was in the way."""
    shutil.rmtree(run.file(".old"), ignore_errors=True)
    run.folder.rename(run.file(".old"))


def train_as_planned(run: Planned, gpus: str | None) -> None:
    """Train a run. It may have waited for days, so look before and after."""
    changed = InputError(
        "the data or the code changed after the table began. Start it again"
    )
    if has_changed(run):
        raise changed
    if run.folder.exists() and not is_described(run.folder):
        set_aside(run)
    execute(run, gpus)
    if has_changed(run):
        set_aside(run)
        raise changed


def note_failure(run: Planned, cause: str) -> None:
    write_text(run.file(".error"), cause := without_places(cause))
    say(f"failed: {run}: {cause}")


@dataclass(frozen=True)
class Runner:
    """Trains a planned run. A failure goes to its .error file, and no further.

    On pre-emption Slurm requeues the job itself, and stops the kernel some
    seconds before it kills us. So on a cluster we wait out a `grace` before
    calling a dead kernel a failure.
    """

    grace: float = 0  # seconds
    gpus: str | None = None  # the only ones that its runs may see
    is_job: bool = (
        False  # it runs in a new process, which knows no user's model
    )

    def __call__(self, run: Planned) -> None:
        from papermill import PapermillExecutionError

        if self.is_job:
            try:
                load_modules(run.modules)
            except InputError as error:
                note_failure(run, str(error))
                return
        # Two tables may want the same run. The second waits, and finds it done.
        with locked(run.file(".lock")):
            if run.state != "finished":
                run.file(".error").unlink(missing_ok=True)
                say(f"{run}, on GPU {self.gpus}" if self.gpus else str(run))
                try:
                    train_as_planned(run, self.gpus)
                except InputError as error:
                    note_failure(run, str(error))
                except PapermillExecutionError as error:
                    note_failure(run, error.evalue or error.ename)
                except Exception as error:  # a dead kernel
                    time.sleep(self.grace)
                    note_failure(run, repr(error))
            run.file(".job").unlink(missing_ok=True)

    def checkpoint(self, run: Planned) -> Any:
        """What submitit queues when the job's time runs out: the same call."""
        helpers = needs("submitit", "cluster").helpers
        return helpers.DelayedSubmission(self, run)
