"""Readies a wheel for other machines: adds the licences of its bundled libraries, and names the glibc that it needs.

The licences come from the Debian or Ubuntu packages that it was built with.

usage: release_wheel.py WHEEL FOLDER
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from bundle_libraries import FOLDER, binaries_in, output_of

COMMON_LICENCES = Path("/usr/share/common-licenses")
NOTICE = f"""\
These libraries are in {FOLDER}. Each is a Debian or Ubuntu package's file, with "samebits" added to its
name and to its symbols' names by tools/bundle_libraries.py. `apt-get source` fetches its source, given the name and
version below. To use another build of one, install that build and then install samebits from source.

"""


def add_licence(name: str, package: str, folder: Path) -> str:
    """Gives the package's source and version."""
    terms = Path("/usr/share/doc", package.partition(":")[0], "copyright").read_text()
    (folder / f"{name}.txt").write_text(terms)
    for cited in re.findall(r"common-licenses/([\w.-]*\w)", terms):
        if (COMMON_LICENCES / cited).exists():
            shutil.copy(COMMON_LICENCES / cited, folder)
    return output_of("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}", package)


def add_licences(libraries: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True)
    notice = NOTICE
    for library in sorted(libraries):
        name = library.name.replace("samebits-", "")
        package = output_of("dpkg-query", "--search", f"*/lib/x86_64-linux-gnu/{name}").partition(": ")[0]
        notice += f"{library.name:31} {add_licence(name, package, folder):35} {name}.txt\n"
    source = add_licence("fast_float", "libfast-float-dev", folder)
    (folder / "NOTICE").write_text(f"{notice}\nThe command has {source} compiled into it; see fast_float.txt.\n")


def oldest_glibc(binaries: list[Path]) -> int:
    return max(map(int, re.findall(r"GLIBC_2\.(\d+)", output_of("objdump", "--private-headers", *binaries))))


def main(wheel: str, destination: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        output_of(sys.executable, "-m", "wheel", "unpack", wheel, "--dest", scratch)
        (contents,) = Path(scratch).iterdir()
        (data,), (record,) = contents.glob("*.data/data"), contents.glob("*.dist-info")
        add_licences(binaries_in(data / FOLDER), record / "licenses/bundled")
        tags = record / "WHEEL"
        tags.write_text(tags.read_text().replace("-linux_", f"-manylinux_2_{oldest_glibc(binaries_in(data))}_"))
        Path(destination).mkdir(parents=True, exist_ok=True)
        print(output_of(sys.executable, "-m", "wheel", "pack", contents, "--dest-dir", destination), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
