"""What the source says of an operation: its place, and the text of its operands."""

import ast
from typing import Any

from . import host, vocabulary

LONGEST_NAME = 80
SIZES = ("size", "shape", "ndim", "nbytes", "itemsize")


def changed(node: Any, **fields: Any) -> Any:
    """A shallow copy of a node, with other fields."""
    new = ast.AST.__new__(type(node))
    vars(new).update(vars(node), **fields)
    return new


class Module:
    def __init__(self, file: str) -> None:
        self.file = file
        self.temporaries: dict[str, ast.AST] = {}  # pytest splits an assertion into these, each named "@..."

    def place(self, node: Any) -> host.Place:
        return host.place(self.file, node.lineno, node.col_offset + 1)

    def note_temporary(self, name: str, value: ast.AST) -> None:
        self.temporaries[name] = self.as_written(value)

    def as_written(self, node: Any) -> Any:
        if not self.temporaries:
            return node
        if isinstance(node, list):
            return [self.as_written(each) for each in node]
        if isinstance(node, ast.Name):
            return self.temporaries.get(node.id, node)
        if not isinstance(node, ast.expr | ast.keyword):
            return node
        return changed(node, **{field: self.as_written(value) for field, value in ast.iter_fields(node)})

    def array_of(self, node: Any) -> ast.Name | None:
        """The `a` of `a[i][j]` or of `a.tobytes()`, which can be read again with no effect."""
        node = self.as_written(node)
        if called_name(node) == "tobytes" and isinstance(getattr(node.func, "value", None), ast.Name):
            return node.func.value  # type: ignore[no-any-return]
        if not isinstance(node, ast.Subscript):
            return None
        while isinstance(node, ast.Subscript):
            node = node.value
        return node if isinstance(node, ast.Name) else None


def text(node: ast.AST) -> str:
    written = ast.unparse(node)
    return written if len(written) <= LONGEST_NAME else written[: LONGEST_NAME - 3] + "..."


def called_name(node: ast.AST) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    return node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", None)


def is_given(node: ast.AST) -> bool:
    """Whether the expression is made only of literals and of the sizes of containers."""
    if isinstance(node, ast.Call):
        name = called_name(node)
        is_cast = name in vocabulary.CONVERSIONS | vocabulary.ARRAY_MAKERS and name != "astype"
        return name == "len" or (is_cast and bool(node.args) and is_given(node.args[0]))
    if isinstance(node, ast.Attribute):
        return node.attr in SIZES
    if isinstance(node, ast.Subscript):
        return is_given(node.value)
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.List | ast.Tuple):
        return all(is_given(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    return isinstance(node, ast.Constant)


def outline(node: ast.AST) -> list[str]:
    """The expression's structure, without its names."""
    return [type(each).__name__ for each in ast.walk(node)]


def is_within(part: ast.AST, whole: ast.AST) -> bool:
    return ast.dump(part) in (ast.dump(each) for each in ast.walk(whole) if each is not whole)
