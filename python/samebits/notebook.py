"""The cell magic: `%load_ext samebits`, then `%%samebits`."""

import functools
import linecache
import pickle
import shlex
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from . import pickling
from .command import call_under_command

CELL = "this-cell.py"


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def variables_for(code: CodeType, notebook: dict[str, Any]) -> dict[str, Any]:
    """The notebook's variables that the cell may use, less those that cannot leave this process."""
    variables = {}
    for name in sorted(notebook.keys() & set(names_in(code))):
        try:
            pickling.dumps(notebook[name])
            variables[name] = notebook[name]
        except (pickle.PicklingError, TypeError, ValueError, AttributeError) as error:
            print(f"samebits: the cell runs without `{name}`, which cannot be copied: {error}", file=sys.stderr)
    return variables


def run_cell(code: CodeType, variables: dict[str, Any]) -> None:
    exec(code, {"__name__": "__main__"} | variables)


def load_ipython_extension(shell: Any) -> None:
    def samebits(line: str, cell: str) -> None:
        """%%samebits [why|run|trace] [options]

        Runs the cell under samebits, in another process and on copies of the notebook's variables.
        """
        words = shlex.split(line)
        if not words or words[0].startswith("-"):
            words.insert(0, "why")
        source = f"# %%samebits {line}\n{cell}"  # so that lines are numbered as the notebook shows them
        code = compile(source, CELL, "exec")
        linecache.cache[CELL] = (len(source), None, source.splitlines(keepends=True), CELL)
        work = functools.partial(run_cell, code, variables_for(code, shell.user_ns))
        print(call_under_command(words, work, "%%samebits {}")[0])

    shell.register_magic_function(samebits, "cell")
