"""A .ptx file and a launch's description, in place of a program."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parents[1]
CELLS, FIELDS, FACES = 4096, 6, 5
ARGUMENTS = [
    {"name": "cells", "type": "s32", "value": CELLS},
    {"name": "state", "file": "state.npy"},
    {"name": "weight", "file": "weight.bin", "type": "f64", "shape": [3, FACES, CELLS]},
    {"name": "neighbour", "file": "neighbour.npy"},
    {"name": "slopes", "type": "f64", "shape": [3, FIELDS, CELLS], "save": "slopes.bin"},
]


@pytest.fixture(scope="module")
def mesh():
    """The inputs of cases/mesh-gradient, indexed as in Fortran."""
    seeds = [12345]
    while len(seeds) <= CELLS * (FIELDS + 4 * FACES):
        seeds.append(seeds[-1] * 48271 % 2147483647)
    uniform = np.reshape(seeds[1:], (CELLS, -1)).T / 2147483647.0
    faces = uniform[FIELDS:].reshape(FACES, 4, CELLS).transpose(1, 0, 2)
    state = uniform[:FIELDS] * [[1], [1], [1], [1], [1e4], [1]]
    return state, (faces[1:] - 0.5) * 2e3, 1 + (faces[0] * CELLS).astype(np.int32)


@pytest.fixture
def launch(samebits, mesh):
    for name in ("gradient.ptx", "gradient.cuf"):
        shutil.copy(HERE / "replay/launch" / name, samebits.folder)
    state, weight, neighbour = mesh
    np.save(samebits.folder / "state.npy", np.ascontiguousarray(state))
    np.save(samebits.folder / "neighbour.npy", np.asfortranarray(neighbour))
    weight.T.tofile(samebits.folder / "weight.bin")

    def run(*words, **changes):
        description = {"kernel": "gradient", "grid": 32, "block": [128], "order": "fortran", "arguments": ARGUMENTS}
        samebits.write("launch.json", json.dumps(description | changes))
        return samebits(*words, "gradient.ptx", "launch.json")

    return run


def excess_over_cpu(samebits, mesh):
    state, weight, neighbour = mesh
    on_cpu = sum((state[:, neighbour[face] - 1] - state) * weight[:, None, face] for face in range(FACES))
    return np.fromfile(samebits.folder / "slopes.bin").reshape(on_cpu.shape, order="F") - on_cpu


def replacing(index, argument):
    return {"arguments": [*ARGUMENTS[:index], argument, *ARGUMENTS[index + 1 :]]}


def test_cuda_fortran_gives_the_cards_figures_and_its_cause(samebits, launch, mesh):
    result = launch("why")
    excess = excess_over_cpu(samebits, mesh)
    card = (HERE / "cases/mesh-gradient/gpu.txt").read_text().split()
    assert (np.count_nonzero(excess), np.sum(excess >= 1e-9)) == (int(card[2]), int(card[10]))
    assert np.abs(excess).max() == float(card[-1])
    assert (result.status, result.causes) == (0, ["contraction"])
    finding = result.finding("contraction")
    assert (finding["kernel"], finding["file"], finding["line"]) == ("gradient", "gradient.cuf", 19)
    assert finding["element"].startswith("slopes(")
    assert "gfortran" not in finding["cure"]
    assert "Every fma counted as possible contraction" in result.words


def test_as_cpu_gives_numpys_bits(samebits, launch, mesh):
    assert launch("run", "--as", "cpu").status == 0
    assert not excess_over_cpu(samebits, mesh).any()


def test_a_short_array_is_a_fault(launch):
    result = launch("why", **replacing(4, {"name": "slopes", "type": "f64", "shape": [3, FIELDS, CELLS - 1]}))
    assert (result.status, result.finding("out-of-bounds")["line"]) == (1, 21)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": "other"}, "must name one of _QMmeshPgradient"),
        ({"grid": [1, 2, 3, 4]}, '"grid" must be'),
        ({"block": 0}, '"block" must be'),
        ({"blocks": 1}, "blocks"),
        ({"order": "F"}, '"order" must be'),
        ({"arguments": ARGUMENTS[1:]}, "must list 5"),
        (replacing(0, {"type": "f64", "value": 1}), "argument 1: this is a scalar of type f64"),
        (replacing(0, ARGUMENTS[1]), "argument 1: this is an array"),
        (replacing(0, {"type": "s32", "value": 2**31}), "does not fit"),
        (replacing(0, {"type": "int", "value": 1}), '"type" must be'),
        (replacing(1, 7), "argument 2: Expected object"),
        (replacing(1, {"file": "absent.npy"}), "absent.npy"),
        (replacing(1, {"file": "state.npy", "type": "f32"}), "its own type and shape"),
        (replacing(2, {"file": "weight.bin", "type": "f64", "shape": 7}), "has 491520 bytes"),
        (replacing(4, {"type": "f64", "shape": [2**31] * 3}), "larger than"),
    ],
)
def test_a_wrong_description_is_refused(launch, changes, message):
    result = launch("why", **changes)
    assert (result.status, result.report["launches"]) == (2, 0)
    assert message in result.words


def test_a_missing_or_broken_description_is_refused(samebits):
    ptx = HERE / "replay/launch/gradient.ptx"
    samebits.write("broken.json", "{\n grid: 1}")
    for words, message in [([], "describes its launch"), (["broken.json"], "broken.json:2: this is not JSON")]:
        result = samebits("why", ptx, *words)
        assert result.status == 2
        assert message in result.words


def test_a_twin_tells_the_users_own_fma_from_contraction(samebits):
    samebits.write("own.cu", "__global__ void own(float *x, float a) { x[threadIdx.x] = fmaf(a, a, -x[threadIdx.x]); }")
    np.save(samebits.folder / "x.npy", np.linspace(1, 2, 32, dtype=np.float32))
    arguments = [{"file": "x.npy"}, {"type": "f32", "value": 1.1}]
    samebits.write("launch.json", json.dumps({"grid": 1, "block": 32, "arguments": arguments}))
    assert samebits("build", "nvcc", "-arch=sm_90", "-ptx", "own.cu").status == 0
    result = samebits("why", "own.ptx", "launch.json")
    assert (result.status, result.causes, result.report["unchecked"]) == (0, [], [])
