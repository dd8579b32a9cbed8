"""Runs a student's cells in a Jupyter kernel, and outlives them.

A cell that hangs, takes too much memory or crashes ends its kernel. A new one
then runs the earlier cells again, so that only that cell is lost. This guards
against accidents. It is no sandbox: the code can do all that its user can.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from subprocess import DEVNULL
from typing import Any

import psutil  # type: ignore[import-untyped]
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

LOOK = 0.05  # seconds between two looks at the clock and the memory


@dataclass(frozen=True)
class Limits:
    """What one cell may take."""

    seconds: float
    gigabytes: float


@dataclass(frozen=True)
class Outcome:
    """How a cell ended."""

    fault: str = ""
    value: str = ""  # of its last line, as text
    stopped: bool = False  # it cost its kernel


class Stopped(Exception):
    """A cell cannot finish, and its kernel is of no more use."""


class Kernel:
    """A kernel of this Python, which works in `folder`. Close it after use."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self.folder, self.limits = folder, limits
        self.history: list[str] = []
        self.manager: Any = None
        self.client: Any = None

    def run(self, code: str) -> Outcome:
        """Run a cell, after all earlier cells that came to an end."""
        try:
            if self.manager is None:
                self.start()
            outcome = self.execute(code)
        except Stopped as stop:
            self.close()
            return Outcome(str(stop), stopped=True)
        self.history.append(code)
        return outcome

    def start(self) -> None:
        # With no folders to search, "python3" can only be this Python.
        own = KernelSpecManager(kernel_dirs=[])
        self.manager = KernelManager(kernel_spec_manager=own)
        self.manager.start_kernel(
            cwd=self.folder,
            extra_arguments=["--HistoryManager.hist_file=:memory:"],
            stdout=DEVNULL,
            stderr=DEVNULL,
        )
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(timeout=120)
        for place, code in enumerate(self.history):
            try:
                self.execute(code)
            except Stopped:  # it ended the first time, but not now
                del self.history[place]
                self.close()
                return self.start()

    def close(self) -> None:
        """End the kernel, and whatever it started."""
        if self.client is not None:
            self.client.stop_channels()
        if self.manager is not None and self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)
        self.manager = self.client = None

    def execute(self, code: str) -> Outcome:
        request = self.client.execute(
            code, allow_stdin=False, stop_on_error=False
        )
        deadline, value = time.monotonic() + self.limits.seconds, ""
        outputs = self.client.get_iopub_msg
        while True:  # outputs are dropped as they come, so they fill nothing
            content = self.receive(outputs, request, deadline)
            if content.get("execution_state") == "idle":
                break
            if "execution_count" in content and "data" in content:
                value = content["data"].get("text/plain", "")
        reply = self.receive(self.client.get_shell_msg, request, deadline)
        if any(p["source"] == "ask_exit" for p in reply.get("payload", [])):
            raise Stopped("it ended Python")
        if reply["status"] == "ok":
            return Outcome(value=value)
        return Outcome(f"{reply.get('ename')}: {reply.get('evalue')}")

    def receive(self, get: Any, request: str, deadline: float) -> Any:
        """The next message about a request, unless the cell passes a limit."""
        while True:
            if not self.manager.is_alive():
                raise Stopped("it crashed Python")
            if time.monotonic() > deadline:
                raise Stopped(f"it took over {self.limits.seconds:g} s")
            if self.memory() > 1e9 * self.limits.gigabytes:
                raise Stopped(f"it took over {self.limits.gigabytes:g} GB")
            with suppress(Empty):
                message = get(timeout=LOOK)
                if message["parent_header"].get("msg_id") == request:
                    return message["content"]

    def memory(self) -> int:
        """The bytes that the kernel and its children hold."""
        total = 0
        with suppress(psutil.Error):  # one of them has just ended
            kernel = psutil.Process(self.manager.provisioner.pid)
            for process in [kernel, *kernel.children(recursive=True)]:
                total += process.memory_info().rss
        return total
