"""Jobs under Open MPI, all on this machine."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, MPIRUN, SECONDS

FINDINGS = [("race", 21), ("contraction", 15)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("mpi") / "ranks"
    source = Path(__file__).parents[1] / "frontend/fortran/ranks.f90"
    subprocess.run([COMMAND, "build", "mpif90", "-O2", "-fopenacc", source, "-o", path], check=True)
    return path


def run(folder, *words, env=None):
    return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, timeout=SECONDS, check=False)


def causes_and_lines(report):
    return [(finding["cause"], finding["line"]) for finding in report["findings"]]


def test_the_ranks_findings_make_one_report(tmp_path, program):
    done = run(tmp_path, *MPIRUN, "-n", "4", COMMAND, "why", "--json", "report.json", program)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (done.returncode, done.stderr.count("Found ")) == (1, 1), done.stderr
    assert (report["launches"], report["ranks"], report["errors"]) == (4, 4, [])
    assert causes_and_lines(report) == FINDINGS
    assert [finding["ranks"] for finding in report["findings"]] == [[2], [1, 2, 3]]
    assert "--as cpu" not in done.stderr  # one rank's fault stands for all
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]


def test_a_job_with_no_fault_ends_well(tmp_path, program):
    done = run(tmp_path, *MPIRUN, "-n", "2", COMMAND, "why", program)
    assert (done.returncode, done.stderr.count("Found 1 difference")) == (0, 1), done.stderr


def test_mpirun_may_be_the_program(samebits, program):
    result = samebits("why", *MPIRUN, "-n", "4", program)
    assert (result.status, result.report["launches"]) == (1, 4), result.stderr
    assert causes_and_lines(result.report) == FINDINGS


def test_an_aborted_job_still_reports(tmp_path, program):
    done = run(tmp_path, *MPIRUN, "-n", "4", COMMAND, "why", "--json", "report.json", program, "abort")
    assert done.returncode != 0
    assert causes_and_lines(json.loads((tmp_path / "report.json").read_text())) == FINDINGS


def test_an_error_on_every_rank_is_told_once(tmp_path):
    done = run(tmp_path, *MPIRUN, "-n", "3", COMMAND, "why", "./absent")
    assert (done.returncode, done.stderr.count("cannot run ./absent")) == (2, 1), done.stderr


def test_another_machine_does_not_overwrite_rank_zeros_file(tmp_path):
    place = {"PMIX_SERVER_TMPDIR": str(tmp_path), "PMIX_NAMESPACE": "1", "OMPI_COMM_WORLD_SIZE": "2"}
    place |= {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_LOCAL_SIZE": "1"}
    run(tmp_path, COMMAND, "why", "--json", "report.json", "true", env=os.environ | place)
    assert "other machines" in json.loads((tmp_path / "report.json.rank1").read_text())["unchecked"][0]
    assert not (tmp_path / "report.json").exists()
