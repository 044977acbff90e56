"""Numba computes x ** n by multiplying, on both processors. Python and NumPy call pow, and no replay can tell which of
the two the user compares with, so the report says so."""

import functools
import operator
from pathlib import Path
from typing import Any

from . import places
from .driver import library

ROUNDED_ONCE = (-1, 0, 1, 2)


def patch(lowering: Any) -> None:
    lower = lowering.Lower.lower_binop
    types = lowering.types

    @functools.wraps(lower)
    def lower_and_note(self: Any, result_type: Any, expression: Any, operation: Any) -> Any:
        place, exponent = expression.loc, self.typeof(expression.rhs.name)
        if (
            operation in (operator.pow, operator.ipow)
            and isinstance(self.typeof(expression.lhs.name), types.Float)
            and isinstance(exponent, types.Integer)
            and getattr(exponent, "literal_value", expression.static_rhs) not in ROUNDED_ONCE
            and places.users_path(place.filename)
        ):
            note = (
                f"The power at {Path(place.filename).name}:{place.line} is computed by multiplying, as Numba does on "
                "a CPU too. Python and NumPy call pow instead, which rounds differently; to compare with them, give "
                "the exponent as a float."
            )
            library.samebits_note_unchecked(note.encode(errors="replace"))
        return lower(self, result_type, expression, operation)

    if library.samebits_wants_references():
        lowering.Lower.lower_binop = lower_and_note
