"""`samebits diff` on HDF5, netCDF, MATLAB, safetensors and PyTorch files, each written by its own library."""

import gzip
import pickle
import sys
import zipfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import h5py
import ml_dtypes
import netCDF4
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from diffing import uniform
from safetensors.numpy import save_file

X = uniform(4, 5)
CHECKPOINTS = Path(__file__).parent / "checkpoints"
QUARTERS = np.arange(6.0).reshape(2, 3) / 4  # the x of checkpoints/record.py
PTLOADER = pytest.mark.skipif(sys.version_info < (3, 11), reason="ptloader needs Python 3.11")


def save_hdf5(path, x):
    with h5py.File(path, "w", userblock_size=1024) as file:
        file.create_dataset("group/x", data=x.astype(">f8"), compression="gzip")


def save_netcdf(form):
    def save(path, x):
        with netCDF4.Dataset(path, "w", format=form) as file:
            file.createDimension("time")
            file.createDimension("depth", 5)
            file.createVariable("depth", "f4", "depth")[:] = np.arange(5)
            file.createVariable("x", "f8", ("time", "depth"))[:] = x

    return save


def put_in_mat73(group, name, value):
    """As MATLAB lays a value out: with its axes reversed, its class in an attribute, and cells as references."""
    if isinstance(value, dict):
        group.create_group(name)
        for field, item in value.items():
            put_in_mat73(group[name], field, item)
    elif scipy.sparse.issparse(value):
        group.create_group(name).update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
        group[name].attrs["MATLAB_sparse"] = value.shape[0]
    elif isinstance(value, str):
        group[name] = np.frombuffer(value.encode("utf-16-le"), "u2")[:, None]
    elif not np.size(value):
        group[name] = np.array(np.shape(value), "u8")
        group[name].attrs["MATLAB_empty"] = 1
    elif np.asarray(value).dtype == object:
        cells = group.file.require_group("#refs#")
        references = [put_in_mat73(cells, f"{name}{i}", cell).ref for i, cell in enumerate(value.T.flat)]
        group[name] = np.array(references, h5py.ref_dtype).reshape(value.T.shape)
    else:
        group[name] = np.atleast_2d(value).T
    group[name].attrs["MATLAB_class"] = np.bytes_("char" if isinstance(value, str) else "double")
    return group[name]


def save_mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put_in_mat73(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "an HDF5 file": save_hdf5,
    "a netCDF file": save_netcdf("NETCDF3_CLASSIC"),
    "a netCDF file, with 64-bit data": save_netcdf("NETCDF3_64BIT_DATA"),
    "an HDF5 file, of netCDF": save_netcdf("NETCDF4"),
    "a MATLAB file": lambda path, x: scipy.io.savemat(path, {"x": x}, do_compression=True),
    "a MATLAB file, version 4": lambda path, x: scipy.io.savemat(path, {"x": x}, format="4"),
    "a MATLAB file, version 7.3": lambda path, x: save_mat73(path, x=x),
    "a safetensors file": lambda path, x: save_file({"x": x}, path, {"format": "pt"}),
}


def verdicts(result):
    assert not result.report["errors"]
    return {entry["name"]: entry["same"] for entry in result.report["arrays"]}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_is_read_whole_and_refused_when_cut_short(diff, tmp_path, kind):
    other = X.copy()
    other[3, 1] += 1e-9
    WRITERS[kind](path := tmp_path / ("saved.mat" if kind.endswith("4") else "saved.out"), other)
    result = diff(X, path, "--dtype", "f8")
    assert (result.entry["differing"], result.entry["worst"][0]["index"]) == (1, [3, 1])
    assert result.report["b"]["read_as"].startswith(kind.partition(",")[0])
    path.write_bytes(path.read_bytes()[:-8])
    result = diff(path, path)
    assert result.status == 2
    assert "cut short (truncated)" in result.words


def test_hdf5_groups_links_types_and_attributes(diff, tmp_path):
    with h5py.File(tmp_path / "outside.h5", "w") as file:
        file["y"] = X
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["g/flags"], file["g/z"], file["title"], file["n"] = X > 50, X * 1j, "größe", 3
        file["table"] = np.array([(1, 2.5)], [("id", "i4"), ("mass", "f8")])
        file["linked"], file["g/loop"] = h5py.ExternalLink("outside.h5", "y"), h5py.SoftLink("/g")
        file.create_dataset("unwritten", (2,), "f8")
        file.attrs["date"] = "Monday"
    same = {"g/flags": X > 50, "g/z": X * 1j, "title": "größe", "n": 3, "table/id": [1], "table/mass": [2.5]}
    result = diff(path, same | {"linked": X, "unwritten": [0, 0]})
    assert result.status == 0, result.words
    assert "never written" in result.words
    assert "only in a.h5, and were not compared: @date" in result.words
    (tmp_path / "outside.h5").unlink()
    assert "linked in a.h5: it is a link to something that is missing" in diff(path, path).words


def test_attributes_count_if_they_hold_numbers(diff, tmp_path):
    for name, attributes in {
        "a": {"date": "Monday", "loss": 0.5, "steps": 2},
        "b": {"date": "Friday", "loss": 1},
    }.items():
        with h5py.File(tmp_path / name, "w") as file:
            file["x"] = X
            file["x"].attrs.update(attributes)
    result = diff(tmp_path / "a", tmp_path / "b")
    assert verdicts(result) == {"x": True, "x@loss": False, "x@steps": False}
    assert "hold no numbers: x@date" in result.words


def test_a_file_with_no_arrays_is_no_agreement(diff, tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_group("results").attrs["date"] = "Monday"
    assert "a.h5 has no arrays" in diff(path, path).report["errors"][0]


def test_a_compressed_hdf5_file(diff, tmp_path):
    save_hdf5(path := tmp_path / "a.h5", X)
    assert diff(gzip.compress(path.read_bytes()), X).status == 0


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_netcdf_is_unpacked_and_only_fill_values_are_missing(diff, tmp_path, form):
    with netCDF4.Dataset(path := tmp_path / "a.nc", "w", format=form) as file:
        file.createDimension("i", 3)
        packed = file.createVariable("packed", "i2", "i", fill_value=-1)
        packed[:] = [1, -1, 3]
        packed.setncatts({"scale_factor": 0.5, "add_offset": 100.0})
        file.createVariable("ranged", "f4", "i")[:2] = [5, 500]
        file["ranged"].valid_max = np.float32(10)
    result = diff(path, {"packed": [100.5, np.nan, 101.5], "ranged": [5, 500, np.nan]})
    assert result.status == 0, result.words
    assert "Fill values, 1 of 3, are read as NaN" in result.words


@pytest.mark.parametrize("save", [scipy.io.savemat, lambda path, variables: save_mat73(path, **variables)])
def test_matlab_vectors_structs_cells_and_sparse_matrices(diff, tmp_path, save):
    cells, triangle = np.array([[X, "two"], [3.0, np.zeros((1, 0))]], object), np.triu(X)
    variables = {"v": X[0], "s": {"dt": 0.5, "z": X * 1j}, "c": cells, "e": [], "m": scipy.sparse.csc_matrix(triangle)}
    save(path := tmp_path / "a.mat", variables)
    same = {"v": X[0], "s/dt": 0.5, "s/z": X * 1j, "c/0": X, "c/1": 3, "c/2": "two", "c/3": [], "e": [], "m": triangle}
    assert verdicts(diff(path, same)) == dict.fromkeys(same, True)


def test_the_two_versions_of_matlabs_format_agree(diff, tmp_path):
    cube, pairs = uniform(2, 3, 4), np.array([(1.5, -2)], [("real", "f8"), ("imag", "f8")])
    scipy.io.savemat(tmp_path / "a.mat", {"cube": cube, "z": 1.5 - 2j, "title": "run", "row": X[0]})
    save_mat73(tmp_path / "b.mat", cube=cube, z=pairs, title="run", row=X[0][:, None])
    assert verdicts(diff(tmp_path / "a.mat", tmp_path / "b.mat")) == {
        "cube": True,
        "z": True,
        "title": True,
        "row": False,
    }


def test_empty_matlab_values_agree_between_versions(diff, tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"none": np.zeros((0, 1), [("x", object)]), "unset": np.zeros((1, 0))})
    save_mat73(tmp_path / "b.mat", none=np.zeros((0, 1)), unset=np.zeros((0, 0)))
    assert verdicts(diff(tmp_path / "a.mat", tmp_path / "b.mat")) == {"none": True, "unset": True}


def test_narrow_floats_in_safetensors(diff, tmp_path):
    kinds = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
    arrays = {kind.__name__: (X - 50).astype(kind) for kind in kinds}
    save_file(arrays, path := tmp_path / "a.safetensors")
    assert verdicts(diff(path, {name: x.astype(float) for name, x in arrays.items()})) == dict.fromkeys(arrays, True)


@pytest.fixture
def checkpoint(tmp_path):
    def copy(name):
        (tmp_path / name).write_bytes((CHECKPOINTS / name).read_bytes())
        return tmp_path / name

    return copy


@pytest.mark.parametrize(
    "reader", [pytest.param("ptloader", marks=PTLOADER), pytest.param("torch", marks=pytest.mark.frameworks)]
)
def test_pytorch_tensors_and_state_dicts(diff, checkpoint, reader):
    assert find_spec(reader)
    x = QUARTERS
    assert diff(checkpoint("view.pt"), x.T[1:]).status == 0
    same = {"model/weight": x, "model/bias": x[:, 1], "half": x, "both/0": x > 0, "both/1": 1j * x}
    assert verdicts(diff(checkpoint("state.pt"), same | {"step": 8})) == dict.fromkeys(same, True) | {"step": False}


@pytest.mark.frameworks
def test_what_only_pytorch_reads(diff, checkpoint):
    same = {"eight": QUARTERS, "sparse": QUARTERS, "conj": (1j * QUARTERS).conj()}
    assert verdicts(diff(checkpoint("rare.pt"), same)) == dict.fromkeys(same, True)
    assert diff(checkpoint("legacy.pt"), QUARTERS).status == 0
    assert "it holds torch.nn.modules.linear.Linear" in diff(checkpoint("module.pt"), same).words


@pytest.mark.skipif(bool(find_spec("torch")), reason="needs an environment without PyTorch")
def test_a_missing_library_is_named(diff, checkpoint):
    result = diff(checkpoint("rare.pt"), X, env={"PATH": f"{sys.prefix}/bin"})
    assert result.status == 2
    assert "-m pip install 'torch>=2.10'" in result.words


def checkpoint_of(value, path):
    with zipfile.ZipFile(CHECKPOINTS / "view.pt") as real, zipfile.ZipFile(path, "w") as archive:
        for name in real.namelist():
            archive.writestr(name, pickle.dumps(value, 2) if name.endswith("data.pkl") else real.read(name))
    return path


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def test_no_code_is_run_from_a_checkpoint_or_from_the_working_folder(diff, tmp_path):
    (tmp_path / "numpy.py").write_text("open('touched', 'w')")
    result = diff(checkpoint_of(Call(open, (str(tmp_path / "touched"), "w")), tmp_path / "a.pt"), X)
    assert result.status == 2, result.words
    assert not (tmp_path / "touched").exists()


def test_a_checkpoint_that_is_cut_short(diff, checkpoint):
    (path := checkpoint("view.pt")).write_bytes((CHECKPOINTS / "view.pt").read_bytes()[:-100])
    assert "cut short (truncated)" in diff(path, X).words


@pytest.mark.parametrize(
    "more",
    [
        pytest.param({}, marks=PTLOADER, id="ptloader"),
        pytest.param({}, marks=pytest.mark.frameworks, id="torch"),
        pytest.param({"options": Namespace(rate=0.5)}, marks=pytest.mark.frameworks, id="torch-namespace"),
    ],
)
def test_numpy_values_in_a_checkpoint_are_only_ever_numbers(diff, tmp_path, more):
    same = {
        "loss": np.float32(0.1),
        "x": X,
        "columns": np.asfortranarray(X, ">f4"),
        "name": np.str_("run"),
        "none": X[:0],
    }
    result = diff(checkpoint_of(same | more, tmp_path / "a.pt"), same | {f"{key}/rate": 0.5 for key in more})
    assert result.status == 0, result.words
    # NumPy itself would take these zeros for a pointer to an object.
    pointers = {"x": Call(np.ndarray, ((1,), "O", bytes(8)))}
    assert diff(checkpoint_of(pointers | more, tmp_path / "a.pt"), "None 1", "--array", "x").report["errors"]
