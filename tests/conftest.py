"""The `samebits` fixture runs the command as a user would.

The command is the one that the variable SAMEBITS names, or else .venv/bin/samebits.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from diffing import diff  # noqa: F401

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("SAMEBITS", ROOT / ".venv/bin/samebits")).absolute()
if "SAMEBITS" in os.environ:
    os.environ["SAMEBITS"] = str(COMMAND)  # the Python package reads it too, in programs that run in other folders
SECONDS = 600
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo"]


def pytest_ignore_collect(collection_path, config):
    """This file cannot even be imported without PyTorch."""
    return (collection_path.name == "test_tensors.py" and config.option.markexpr == "not frameworks") or None


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_installing.py")


def line_naming(source, case):
    """The number of the line of a C source whose comment names this case."""
    lines = source.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if case in line.partition("// ")[2].split())


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict | None  # the JSON report of `why`, `trace` or `diff`, if one was written

    @property
    def causes(self):
        return [finding["cause"] for finding in self.report["findings"]]

    def finding(self, cause):
        assert cause in self.causes, self.stderr
        return self.report["findings"][self.causes.index(cause)]

    @property
    def words(self):
        """The text report without its line breaks."""
        return " ".join(self.stderr.split())


class Samebits:
    """samebits("why", "--all", program) runs the command in the test's own folder."""

    def __init__(self, folder, cache):
        self.command = COMMAND
        self.folder = folder
        self.cache = cache
        self.environment = os.environ | {"VIRTUAL_ENV": sys.prefix, "XDG_CACHE_HOME": str(cache)}
        self.environment["CUDA_VISIBLE_DEVICES"] = ""  # a machine's real card plays no part

    def write(self, name, text):
        """Saves a program, dedented, with its first line of text as line 1."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def write_shared(self, name, text):
        """Saves a program at a path that every test with the same text gets, so that nvcc builds it only once."""
        path = self.cache / hashlib.sha256(text.encode()).hexdigest() / name
        path.parent.mkdir(exist_ok=True)
        return self.write(name, text).replace(path)

    def move_to(self, prefix):
        """From now on runs a copy of the installation, in that folder."""
        installed = self.command.parent.parent
        for part in ("lib/samebits", "include/samebits", "share/samebits"):
            shutil.copytree(installed / part, prefix / part)
        (prefix / "bin").mkdir()
        for file in ("bin/samebits", "lib/libsamebits.so", "lib/libsamebits.a", "include/samebits.h"):
            shutil.copy(installed / file, prefix / file)
        self.command = prefix / "bin/samebits"

    def __call__(self, *words, env=None, stdin=""):
        words = [str(word) for word in words]
        report = self.folder / "samebits-report.json"
        report.unlink(missing_ok=True)
        if words[:1] in (["why"], ["trace"], ["diff"]) and "--json" not in words:
            words[1:1] = ["--json", str(report)]
        done = subprocess.run(
            [self.command, *words],
            cwd=self.folder,
            env=self.environment | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS,
            check=False,
        )
        parsed = json.loads(report.read_text()) if report.exists() else None
        return Result(done.returncode, done.stdout, done.stderr, parsed)


@pytest.fixture(scope="session")
def build_cache(request, tmp_path_factory):
    """One for the whole run. Each of xdist's workers has its own folder inside the run's."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if hasattr(request.config, "workerinput") else base) / "cache"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture
def samebits(tmp_path, build_cache):
    return Samebits(tmp_path, build_cache)


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    """The environment of a machine with a mock card: samebits's own driver and engine, under another name."""
    libraries = COMMAND.resolve().parent.parent / "lib/samebits"
    folder = tmp_path_factory.mktemp("card")
    renamed = (libraries / "libcuda.so.1").read_bytes().replace(b"libcuda.so.1\0", b"libcard.so.1\0")
    (folder / "libcard.so.1").write_bytes(renamed)
    (folder / "bundled").symlink_to(libraries / "bundled")
    (folder / "libcudart.so.13").symlink_to(libraries / "libcudart.so.13")
    inputs = [ROOT / "tests/intercept/card/driver.c", "-Wl,--no-as-needed", folder / "libcard.so.1", "-ldl"]
    subprocess.run(["cc", "-shared", "-fPIC", *inputs, "-o", folder / "libcuda.so.1"], check=True)
    return {"LD_LIBRARY_PATH": str(folder)}
