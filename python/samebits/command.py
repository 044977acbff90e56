"""Calls a function in a new Python process under samebits, since CUDA cannot be replaced in a running one."""

import json
import linecache
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import pickling
from .installation import locate

JOB_VARIABLE = "SAMEBITS_JOB"


class Report(dict[str, Any]):
    """The JSON report, which prints as the text one."""

    text = ""
    status = 0  # the command's

    def __repr__(self) -> str:
        return self.text


def sources_without_files() -> dict[str, list[str]]:
    """The lines of a notebook's cells, by the names that their code was compiled under."""
    entries = list(linecache.cache.items())
    return {name: entry[2] for name, entry in entries if len(entry) > 1 and not os.access(name, os.R_OK)}


def relay(child: "subprocess.Popen[str]") -> None:
    """A notebook shows only what passes through sys.stdout. An interrupted command still gives its report."""
    try:
        for line in child.stdout or ():
            print(line, end="", flush=True)
    except KeyboardInterrupt:
        child.terminate()
        print(child.communicate()[0], end="")


def call_under_command(words: Sequence[str], work: Callable[[], Any], again: str) -> tuple[Report, Any]:
    """Returns the report and the result of `work`, or None. `again` is the template for commands in the report."""
    with tempfile.TemporaryDirectory(prefix="samebits-") as name:
        job, answer, saved, text = (Path(name, file) for file in ("job", "job.answer", "report.json", "report.txt"))
        job.write_bytes(pickle.dumps((sys.path, sources_without_files(), pickling.dumps(work))))
        with (
            text.open("w") as errors,
            subprocess.Popen(
                [locate(), *words, "--json", saved, sys.executable, "-u", "-m", "samebits.child"],
                env=os.environ | {JOB_VARIABLE: str(job)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                errors="replace",
            ) as child,
        ):
            relay(child)
        if not saved.exists():
            raise ValueError(text.read_text(errors="replace").strip())
        report = Report(json.loads(reword(saved.read_text(), again)))
        report.text = reword(text.read_text(errors="replace"), again).strip()
        report.status = child.returncode
        return report, pickle.loads(answer.read_bytes()) if answer.exists() else None


def reword(report: str, again: str) -> str:
    """Replaces the child's command line, which means nothing to the user."""
    report = re.sub(r"samebits ((?:why|run|trace) [^\n\"`]*?) [^ ]+ -u -m samebits\.child", again.format(r"\1"), report)
    return report.replace(f"{sys.executable} ended", "the code ended")
