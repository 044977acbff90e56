"""Awkward places to run in: odd paths, folders that cannot be written, full disks, and a second run.

Small and read-only disks are mounted in a namespace of the test's own, which ends with the command.
"""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
APART = ["unshare", "--map-root-user", "--mount"]
ODD = "måns's 数値 dir"
FORTRAN = """
    program squares
      real :: x(64)
      x = [(1 + i / 63.0, i = 1, 64)]
      !$acc parallel loop
      do i = 1, 64
        x(i) = x(i) * x(i) - 1.1
      end do
      print *, x(64)
    end program
"""
PROGRAMS = {"variance.py": "contraction", "dot.cu": "order", "squares.f90": "contraction"}

needs_mounts = pytest.mark.skipif(
    subprocess.run([*APART, "mount", "-t", "tmpfs", "none", "/mnt"], capture_output=True, check=False).returncode != 0,
    reason="this machine does not let a user mount a folder in a namespace",
)


def place(samebits, name, folder="."):
    text = FORTRAN if name.endswith(".f90") else (ROOT / "examples" / name).read_text()
    return samebits.write(Path(folder, name), text)


def in_namespace(samebits, script, **variables):
    """Runs a shell script in the test's folder, with the command as $0 and an empty folder `disk`."""
    (samebits.folder / "disk").mkdir()
    return subprocess.run(
        [*APART, "sh", "-ec", script, samebits.command],
        cwd=samebits.folder,
        env=samebits.environment | {name: str(samebits.folder / value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        check=False,
    )


def small_disk(size, then):
    """A script that runs `then`, and prints its status and what is left on the disk."""
    return f"""
        mount -t tmpfs -o size={size} none disk
        {then} && echo status 0 || echo status $?
        find disk -type f
    """


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_path_may_have_spaces_quotes_and_any_letters(samebits, name):
    odd = samebits.folder / ODD
    samebits.move_to(odd)
    (odd / "tmp").mkdir()
    program = place(samebits, name, ODD).rename(odd / f"größe {name}")
    result = samebits("why", "--html", odd / "ü.html", program, env={"TMPDIR": odd / "tmp", "XDG_CACHE_HOME": odd})
    assert (result.status, result.report["unchecked"]) == (0, []), result.stderr
    finding = result.finding(PROGRAMS[name])
    assert finding["file"] == f"{ODD}/größe {name}"
    quoted = program.read_text().splitlines()[finding["line"] - 1].strip()
    assert quoted in result.stderr
    assert "größe" in (odd / "ü.html").read_text()
    assert not list((odd / "tmp").iterdir())


@needs_mounts
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_source_folder_and_the_home_may_be_read_only(samebits, name):
    place(samebits, name, "source")
    script = f"""
        mount --bind -o ro source source
        cd source
        if touch proof 2> /dev/null; then exit 9; fi
        unset XDG_CACHE_HOME
        "$0" why --json ../report.json {name}
    """
    done = in_namespace(samebits, script, HOME="source")
    assert done.returncode == 0, done.stderr
    assert PROGRAMS[name] in [
        each["cause"] for each in json.loads((samebits.folder / "report.json").read_text())["findings"]
    ]


@needs_mounts
@pytest.mark.parametrize(("size", "name"), [("8k", "variance.py"), ("1100k", "dot.cu"), ("2m", "dot.cu")])
def test_a_full_temporary_folder_is_named(samebits, size, name):
    place(samebits, name)
    done = in_namespace(samebits, small_disk(size, f'"$0" why {name}'), TMPDIR="disk", XDG_CACHE_HOME="cache")
    assert done.stdout == "status 2\n"
    assert done.stderr.startswith("samebits: error: the disk that holds the temporary folder")
    assert "set TMPDIR" in " ".join(done.stderr.split())
    assert not list(samebits.folder.glob("cache/samebits/*"))


@needs_mounts
def test_findings_lost_to_a_disk_that_fills_meanwhile_are_not_taken_for_none(samebits):
    samebits.write(
        "late.py",
        """
        import numpy, os
        from numba import cuda

        @cuda.jit
        def race(total):
            total[0] += 1

        total = cuda.to_device(numpy.zeros(1))
        race[1, 1](total)
        os.system('cat /dev/zero > "$SAMEBITS_FOLDER/ballast" 2> /dev/null')
        race[1, 64](total)
        """,
    )
    done = in_namespace(samebits, small_disk("4m", '"$0" why late.py'), TMPDIR="disk")
    assert done.stdout == "status 2\n"
    assert "is full" in " ".join(done.stderr.split())
    assert "could not save its findings" in done.stderr


@needs_mounts
def test_a_full_cache_is_named_and_keeps_no_part_of_a_program(samebits):
    place(samebits, "dot.cu")
    done = in_namespace(samebits, small_disk("8k", '"$0" why dot.cu'), XDG_CACHE_HOME="disk")
    assert done.stdout == "status 2\n"
    assert "No space left on device" in " ".join(done.stderr.split())
    assert "XDG_CACHE_HOME" in done.stderr


@needs_mounts
@pytest.mark.parametrize("option", ["--json", "--html", "--capture"])
def test_a_full_disk_leaves_the_earlier_report_as_it_was(samebits, option):
    place(samebits, "dot.cu")
    then = f'head -c 4000 earlier > disk/report; "$0" why {option} disk/report dot.cu > /dev/null'
    samebits("why", option, "earlier", "dot.cu")
    done = in_namespace(samebits, small_disk("4k", then) + "head -c 4000 earlier | cmp - disk/report && echo kept")
    assert done.stdout == "status 2\ndisk/report\nkept\n"
    assert "disk/report: No space left on device" in " ".join(done.stderr.split())


@needs_mounts
def test_a_full_disk_leaves_the_earlier_report_of_diff_as_it_was(samebits):
    samebits.write("a.txt", "1.5\n")
    then = 'cp earlier disk/report; "$0" diff --json disk/report a.txt a.txt >&2'
    samebits("diff", "--json", "earlier", "a.txt", "a.txt")
    done = in_namespace(samebits, small_disk("4k", then) + "cmp earlier disk/report && echo kept")
    assert done.stdout == "status 2\ndisk/report\nkept\n"
    assert "No space left on device" in " ".join(done.stderr.split())


def test_a_report_goes_through_a_link_and_keeps_its_permissions(samebits):
    kept = samebits.write("elsewhere/kept.json", "")
    kept.chmod(0o600)
    (samebits.folder / "link.json").symlink_to(kept)
    assert samebits("run", "--json", "link.json", "true").status == 0
    assert (json.loads(kept.read_text())["format"], kept.stat().st_mode & 0o777) == (1, 0o600)
    assert json.loads(samebits("run", "--json", "/dev/stdout", "true").stdout)["format"] == 1


def test_two_runs_at_once_share_a_cache_and_a_report(samebits):
    place(samebits, "dot.cu")
    cache = samebits.folder / "cache"

    def explain(_):
        return samebits("why", "--json", "both.json", "dot.cu", env={"XDG_CACHE_HOME": cache})

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(explain, range(2))
    assert (first.status, first.stdout, first.stderr) == (0, second.stdout, second.stderr)
    assert json.loads((samebits.folder / "both.json").read_text())["launches"] == 1
    assert len(list((cache / "samebits").iterdir())) == 1
