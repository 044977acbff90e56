"""The program that the command runs: convert.main() READER FILE ARCHIVE. See src/arrays/convert.c."""

import shutil
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

# With either status, ARCHIVE holds a message in its place.
UNREADABLE, LACKS_LIBRARY = 3, 4
REQUIREMENTS = {"torch": "'torch>=2.10' (for dense tensors, ptloader is enough)"}


def convert(reader: str, path: Path, archive: Path) -> None:
    from .members import write_archive

    if reader == "hdf5" and import_module(".hdf5", __package__).is_netcdf(path):
        reader = "netcdf"
    module = import_module(f".{reader}", __package__)
    # These libraries only warn when they pass over a variable.
    warnings.filterwarnings("error", '.*(Unreadable variable|Duplicate variable(?! name "None")|skipping)')
    with archive.open("wb") as file:
        write_archive(file, module.read(path))


def main() -> None:
    reader, given, archive = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    try:
        if given.resolve().exists():
            convert(reader, given.resolve(), archive)
        else:  # the copy of a pipe or of a compressed file has no name, and HDF5 needs one
            with tempfile.NamedTemporaryFile(prefix="samebits-") as copy:
                convert(reader, Path(shutil.copyfile(given, copy.name)), archive)
    except ImportError as error:
        library = (error.name or "numpy").partition(".")[0]
        archive.write_text(f"{sys.executable} -m pip install {REQUIREMENTS.get(library, library)}")
        sys.exit(LACKS_LIBRARY)
    except Exception as error:
        archive.write_text(" ".join(str(error).split())[:400] or type(error).__name__, errors="replace")
        sys.exit(UNREADABLE)
