"""Collects an operation's operands as the user's own frame evaluates them.

`a + b` becomes `site.finish(begin(), keep(a) + keep(b))`. The addition stays in the user's frame, so its warnings and
tracebacks are unchanged. Only that frame's stack holds the list that `begin` makes, so an exception frees the operands.
"""

import threading
import weakref
from typing import Any


class Operands(list[Any]):
    __slots__ = ("__weakref__", "note")
    note: Any  # what the site learned before the operation


class Open(threading.local):
    def __init__(self) -> None:
        self.lists: list[Any] = []  # weak references, the innermost operation's last


this_thread = Open()


def begin() -> Operands:
    operands, lists = Operands(), this_thread.lists
    lists.append(weakref.ref(operands, lists.remove))
    return operands


def begin_with(container: Any, key: Any) -> Operands:
    operands = begin()
    operands += container, key
    return operands


def end(operands: Operands, _result: Any = None) -> None:
    lists = this_thread.lists
    if lists[-1]() is operands:  # unless greenlets have taken turns
        lists.pop()


def keep(value: Any) -> Any:
    this_thread.lists[-1]().append(value)
    return value


def current() -> Operands:
    operands: Operands = this_thread.lists[-1]()
    return operands
