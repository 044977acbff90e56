"""Each room of src includes only itself and the rooms that CMakeLists.txt names before it."""

import re

from conftest import ROOT


def test_no_room_includes_one_above_it():
    rooms = re.search(r"foreach\(room ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())[1].split()
    assert set(rooms) == {folder.name for folder in (ROOT / "src").iterdir()}
    upward = [
        f"{path.relative_to(ROOT)} includes {included}"
        for level, room in enumerate(rooms)
        for path in (ROOT / "src" / room).rglob("*.[ch]")
        for included in re.findall(r'#include "(\w+)/', path.read_text())
        if included not in rooms[: level + 1]
    ]
    assert upward == []
