"""Runs the gpumem command, which does all the work."""

from __future__ import annotations

import os
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import IO


class Error(RuntimeError):
    """The command failed. The message is its own."""


def program() -> str:
    """Prefers the one that came with this package, since a kernel's PATH often lacks its environment."""
    directories = [
        str(Path(str(file.locate())).parent)
        for distribution in metadata.distributions(name="gpumem-cli")
        for file in distribution.files or []
        if file.name == "gpumem"
    ]
    beside = str(Path(__file__).parent.parent / "bin")  # where pip's --target puts it
    found = shutil.which("gpumem", path=os.pathsep.join([*directories, beside, *os.get_exec_path()]))
    if not found:
        raise Error("the gpumem command isn't installed: run pip install --force-reinstall gpumem-cli")
    return found


def start(arguments: list[str], errors: IO[bytes]) -> subprocess.Popen[bytes]:
    """Its own session keeps it from the interrupts that are meant for the program."""
    pipe = subprocess.PIPE
    return subprocess.Popen([program(), *arguments], stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True)


def failure(errors: bytes) -> Error:
    return Error(errors.decode(errors="replace").strip().removeprefix("gpumem: ") or "gpumem was killed")


def output(arguments: list[str]) -> str:
    result = subprocess.run([program(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode != 0:
        raise failure(result.stderr)
    return result.stdout.decode(errors="replace")
