"""Shows where a program's GPU memory went.

    with gpumem.trace() as run:
        train()
    print(run.text())

In a notebook, run ``%load_ext gpumem``, and start a cell with ``%%gpumem``.
"""

from ._command import Error
from ._notebook import load_ipython_extension
from ._run import Run, trace

__all__ = ["Error", "Run", "load_ipython_extension", "trace"]
