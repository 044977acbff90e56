"""The program that command.py runs under samebits: it unpickles a function, calls it, and pickles the result."""

import linecache
import os
import pickle
import sys
from pathlib import Path

from .command import JOB_VARIABLE


def main() -> None:
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # so that the command's stderr holds only the report
    job = Path(os.environ[JOB_VARIABLE])
    sys.path[:], sources, work = pickle.loads(job.read_bytes())
    for name, lines in sources.items():
        linecache.cache[name] = (0, None, lines, name)
        # The report looks for them here: see src/report/source.h.
        Path(os.environ["SAMEBITS_FOLDER"], Path(name).name).write_text("".join(lines), errors="replace")
    job.with_suffix(".answer").write_bytes(pickle.dumps(pickle.loads(work)()))


if __name__ == "__main__":
    main()
