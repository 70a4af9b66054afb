"""The cell magic."""

from __future__ import annotations

import ast
import shlex
from typing import Any

from ._run import trace


def run_cell(shell: Any, cell: str) -> Any:
    """Runs a cell's body under the cell's own number and lines, and returns the value of its last expression."""
    source = "\n" + shell.transform_cell("pass\n" + cell).partition("\n")[2]
    number = max(getattr(shell.compile, "_filename_map", {}).values(), default=shell.execution_count)
    file = shell.compile.cache(source, number)
    tree = ast.parse(source, file)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(shell.compile(tree, file, "exec"), shell.user_global_ns, shell.user_ns)  # noqa: S102
    if isinstance(last, ast.Expr):
        return eval(shell.compile(ast.Expression(last.value), file, "eval"), shell.user_global_ns, shell.user_ns)
    return None


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError
    from IPython.display import display

    def gpumem(line: str, cell: str) -> Any:
        """Runs the cell, and shows where its GPU memory went. ``%%gpumem -o FILE`` keeps the capture."""
        words = shlex.split(line)
        if words and (len(words) != 2 or words[0] != "-o"):
            raise UsageError("write %%gpumem, or %%gpumem -o FILE")
        run = None
        try:
            with trace(*words[1:]) as run:
                return run_cell(shell, cell)
        finally:
            if run and run._report is not None:
                display(run)

    shell.register_magic_function(gpumem, "cell")
