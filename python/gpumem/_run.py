"""Records a block of this process."""

from __future__ import annotations

import ctypes
import html
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _command


class Run:
    """A recording. Its report can be read once the block has ended."""

    def __init__(self, output: str | os.PathLike[str] | None) -> None:
        if output is None:
            directory = tempfile.mkdtemp(prefix="gpumem-")
            weakref.finalize(self, _remove, directory, os.getpid())
            output = Path(directory, "run.gpumem")
        self.capture = Path(output).absolute()
        self._report: dict[str, Any] | None = None

    @property
    def report(self) -> dict[str, Any]:
        """What ``gpumem report --json`` gives: at the failure if there was one, and otherwise at the peak."""
        if self._report is None:
            raise _command.Error("there is no report until the block has ended")
        return self._report

    def text(self) -> str:
        """Returns the report as ``gpumem report`` writes it."""
        return _command.output(["report", "--at", self.report["at"], str(self.capture)])

    def html(self) -> str:
        """Returns the report as one web page."""
        return _command.output(["report", "--format", "html", str(self.capture)])

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 48rem; border: 0"
        page = html.escape(self.html())
        return f'<iframe title="GPU memory" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.text())


def _remove(directory: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child has the finalizer too
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def trace(output: str | os.PathLike[str] | None = None) -> Iterator[Run]:
    """Records this process's GPU memory for the length of a block, even one that raises.

    The capture is written to output, or else to a temporary file that lasts as long as the Run.
    """
    run, pid = Run(output), os.getpid()
    arguments = ["attach", str(pid), "--asked", "--json", "--output", str(run.capture)]
    with tempfile.TemporaryFile() as errors, _command.start(arguments, errors) as command:

        def checked(document: bytes) -> Any:
            if not document:
                command.wait()
                errors.seek(0)
                raise _command.failure(errors.read())
            return json.loads(document)

        assert command.stdout
        paths = checked(command.stdout.readline())
        try:
            ctypes.CDLL(paths["agent"], ctypes.RTLD_GLOBAL).gpumem_attach(os.fsencode(paths["spool"]))
        except OSError as error:
            command.terminate()
            raise _command.Error(f"the agent couldn't be loaded: {error}") from error
        checked(command.stdout.readline())
        try:
            yield run
        finally:
            if os.getpid() == pid:  # a forked child may leave the block too
                # A line ends it, because a child may be holding the pipe open.
                run._report = checked(command.communicate(b"\n")[0])
