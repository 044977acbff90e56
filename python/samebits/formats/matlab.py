"""MATLAB's .mat files. Version 7.3 is HDF5 with the axes reversed, and SciPy reads the older ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
import scipy.sparse

from .members import Member, members_of

MOST_SPARSE_CELLS = 2**27
OBJECT = "it is a MATLAB object, such as a string or a table. Save it with char(), table2array() or struct()"


def dense(matrix: Any) -> Any:
    """A larger one is compared as the list of its entries."""
    if matrix.shape[0] * matrix.shape[1] <= MOST_SPARSE_CELLS:
        return matrix.toarray()
    entries = matrix.tocsc().tocoo()
    return {"size": list(matrix.shape), "rows": entries.row, "columns": entries.col, "values": entries.data}


def each_cell(cells: Any, convert: Any) -> Any:
    """In MATLAB's order. A struct, or a cell array of one cell, stands for its contents."""
    items = [convert(cell) for cell in cells.ravel(order="F")]
    return items[0] if len(items) == 1 else items


def from_scipy(value: Any) -> Any:
    if scipy.sparse.issparse(value):
        return dense(value)
    if value is None:  # a struct with no fields
        return []
    if type(value) is not np.ndarray:
        return Member("", error=OBJECT)
    if not value.size:  # the versions disagree on the shapes and fields of empty arrays
        return value if value.dtype.kind == "U" else []
    if value.dtype.names:
        return {field: from_scipy(value[field]) for field in value.dtype.names}
    return each_cell(value, from_scipy) if value.dtype == object else value


def from_hdf5(item: Any) -> Any:
    kind = item.attrs.get("MATLAB_class", b"")
    if "MATLAB_object_decode" in item.attrs:
        return Member("", error=OBJECT)
    if "MATLAB_sparse" in item.attrs:
        (data,) = members_of("", item["data"][()] if "data" in item else [])
        rows, starts = item["ir"][()] if "ir" in item else np.zeros(0, int), item["jc"][()]
        shape = (int(item.attrs["MATLAB_sparse"]), len(starts) - 1)
        matrix = scipy.sparse.csc_matrix((data.array, rows, starts), shape)
        matrix.check_format()
        return dense(matrix)
    if isinstance(item, h5py.Group):
        return {key: from_hdf5(item[key]) for key in item if key not in ("#refs#", "#subsystem#")}
    values = np.transpose(item[()])
    if item.attrs.get("MATLAB_empty"):
        return np.zeros(0, "U1") if kind == b"char" else []
    if kind == b"char":
        return np.array([row.tobytes().decode(f"utf-{8 * values.itemsize}-le", "replace") for row in values])
    return each_cell(values, lambda cell: from_hdf5(item.file[cell])) if values.dtype == object else values


def read(path: Path) -> Iterator[Member]:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            return members_of("", from_hdf5(file))
    variables = scipy.io.loadmat(path, appendmat=False)
    if isinstance(variables.get("None"), scipy.io.matlab.MatlabOpaque):  # SciPy keeps the last object, under this name
        opaque = variables.pop("None")
        variables[opaque[0][0].decode()] = opaque
    return members_of("", {key: from_scipy(value) for key, value in variables.items() if not key.startswith("__")})
