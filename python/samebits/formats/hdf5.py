"""HDF5 files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from .members import Member, attributes_of, joined, members_of

# By these a dataset refers to its coordinates, and they to it.
REFERENCES = ("DIMENSION_LIST", "REFERENCE_LIST")


def lacks_sources(dataset: Any) -> bool:
    """The library gives fill values for the missing files of a virtual dataset."""
    folder = Path(dataset.file.filename).parent
    names = [source.file_name for source in dataset.virtual_sources()] if dataset.is_virtual else []
    return not all((folder / name).exists() or Path(name).exists() for name in names)


def read_dataset(name: str, dataset: Any) -> Iterator[Member]:
    if lacks_sources(dataset):
        yield Member(name, error="it is a virtual dataset, and a file that it draws on is missing. Restore that file")
        return
    try:
        values = [] if dataset.shape is None else dataset[()]
    except OSError as error:
        advice = "If a plugin compressed it, name that plugin's folder in HDF5_PLUGIN_PATH"
        yield Member(name, error=f"{error}. {advice}")
        return
    for member in members_of(name, values):
        member.role = "auxiliary" if dataset.is_scale else "array"
        if dataset.size and not dataset.is_virtual and not dataset.id.get_storage_size():
            member.note = "It was never written, so it holds its fill value."
        yield member


def read_item(name: str, item: Any, ancestors: tuple[Any, ...]) -> Iterator[Member]:
    if item is None:
        yield Member(name, error="it is a link to something that is missing. Restore that, or remove the link")
        return
    if isinstance(item, h5py.Dataset):
        yield from read_dataset(name, item)
    elif isinstance(item, h5py.Group):
        if item in ancestors:
            return
        for key in item:
            yield from read_item(joined(name, key), item.get(key), (*ancestors, item))
    yield from attributes_of(name, {key: item.attrs[key] for key in item.attrs if key not in REFERENCES})


def read(path: Path) -> Iterator[Member]:
    with h5py.File(path) as file:
        yield from read_item("", file, ())


def is_netcdf(path: Path) -> bool:
    with h5py.File(path) as file:
        return "_NCProperties" in file.attrs or any(item and "_Netcdf4Dimid" in item.attrs for item in file.values())
