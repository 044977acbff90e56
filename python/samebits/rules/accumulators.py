"""The rules for accumulators. Each of their Numba types has an attribute `total`: "accumulator" or "compact"."""

from typing import Any

from .. import accumulation
from ..library import OUT_OF_RANGE, OVERWRITTEN
from .code import FLOATS, INTEGERS, Answer, Code, Definition, Misuse, Rule, name_of
from .double_double import is_term, parts


def private_name(total: str) -> str:
    return f"Accumulator({total})"


def is_total(kind: Any) -> bool:
    return hasattr(kind, "total")


def is_private(kind: Any) -> bool:
    return is_total(kind) and name_of(kind) == private_name(kind.total)


def holds_private(kind: Any) -> bool:
    """Looks inside tuples and optional values."""
    inner = getattr(kind, "types", [kind.type] if hasattr(kind, "type") else [])
    return is_private(kind) or any(map(holds_private, inner))


def require_terms(*kinds: Any) -> None:
    for kind in kinds:
        if not is_term(kind):
            raise Misuse(f"a term must be a float32, a float64, an integer or a samebits.dd, not {kind}")


def require_total(kind: Any) -> None:
    if not is_total(kind):
        raise Misuse(f"expected an Accumulator or an element of samebits.accumulators, not {kind}")


# Each change takes the kind of the accumulator and the types of the other arguments. It gives a function that writes
# the instructions, given the start of the C function's name, the accumulator's address and those arguments.


def adding(_total: str, *factors: Any) -> Any:
    require_terms(*factors)
    name = "add" if len(factors) == 1 else "add_product"

    def write(code: Code, prefix: str, total: Any, *values: Any) -> None:
        if all(name_of(kind) in FLOATS for kind in factors):
            code.call(f"{prefix}_{name}", "void", total, *map(code.double, values, factors))
        else:
            pieces = [part for value, kind in zip(values, factors, strict=True) for part in parts(code, value, kind)]
            code.call(f"{prefix}_{name}_dd", "void", total, *pieces)

    return write


def merging(total: str, other: Any) -> Any:
    require_total(other)
    if (total, other.total) == ("compact", "accumulator"):
        raise Misuse("a full accumulator cannot be merged into a compact one")
    name = "merge" if total == other.total else "merge_compact"
    return lambda code, prefix, into, value: code.call(f"{prefix}_{name}", "void", into, code.address(value, other))


def clearing(total: str) -> Any:
    return lambda code, _prefix, address: code.call(f"{total}_clear", "void", address)


def on_element(change: Any, totals: Any, index: Any, *others: Any) -> Answer:
    if not hasattr(totals, "ndim") or not is_total(totals.dtype):
        raise Misuse(f"totals must be an array from samebits.accumulators, not {totals}")
    if not totals.mutable:
        raise Misuse("totals is read-only, as a global array is in compiled code; pass it as an argument")
    kinds = getattr(index, "types", [index])
    if len(kinds) != totals.ndim or not all(name_of(kind) in INTEGERS for kind in kinds):
        raise Misuse(f"totals needs an integer for each of its {totals.ndim} axes, not {index}")
    write_change = change(totals.dtype.total, *others)

    def write(code: Code, array: Any, place: Any, *values: Any) -> None:
        given = code.items(place) if hasattr(index, "types") else [place]
        indices = [code.cast(one, kind, "int64") for one, kind in zip(given, kinds, strict=True)]
        write_change(code, f"{totals.dtype.total}_atomic", code.element(array, totals, indices), *values)
        # Afterwards, so that `samebits why` sees the access and can name the array and the element.
        for one, length in zip(indices, code.shape(array, totals), strict=True) if code.is_kernel else ():
            is_outside = code.call("is_outside", "int", one, length)
            code.refuse_if(is_outside, IndexError, "the index of an accumulator is out of bounds")

    return "none", write


def on_private(change: Any, private: Any, *others: Any) -> Answer:
    write_change = change(private.total, *others)

    def write(code: Code, total: Any, *values: Any) -> None:
        # The threads of a prange may share it.
        prefix = private.total if code.is_kernel else f"{private.total}_atomic"
        write_change(code, prefix, code.address(total, private), *values)

    return "none", write


def out_of_range(total: Any) -> Answer:
    require_total(total)

    def write(code: Code, value: Any) -> Any:
        return code.truth(code.call(f"{total.total}_out_of_range", "int", code.address(value, total)))

    return "boolean", write


def rounding(totals: Any, dtype: Any = None) -> Answer:
    if not is_total(totals):
        return None
    result = "float64" if dtype is None else name_of(getattr(dtype, "dtype", None))
    if result not in FLOATS:
        raise Misuse(f"dtype must be float32 or float64, not {dtype}")

    def write(code: Code, total: Any, *_dtype: Any) -> Any:
        address = code.address(total, totals)
        code.refuse_if(code.call(f"{totals.total}_is_overwritten", "int", address), OverflowError, OVERWRITTEN)
        if not code.is_kernel:
            code.refuse_if(code.call(f"{totals.total}_out_of_range", "int", address), OverflowError, OUT_OF_RANGE)
        name, kind = ("roundf", "float") if result == "float32" else ("round", "double")
        return code.call(f"{totals.total}_{name}", kind, address)

    return result, write


def construction(compact: Any = None) -> Answer:
    choice = compact is not None and getattr(compact, "literal_value", None)
    if not isinstance(choice, bool):
        raise Misuse("compact must be True or False, written out")
    total = "compact" if choice else "accumulator"

    def write(code: Code, *_compact: Any) -> Any:
        if code.is_kernel and holds_private(code.return_type):
            raise Misuse(
                "a device function that makes an Accumulator cannot return one, since its memory ends with the "
                "function; make it in the caller, and pass it in"
            )
        return code.allocate(total)

    return private_name(total), write


FUNCTIONS = [
    Definition(accumulation.atomic_add, lambda totals, index, value: on_element(adding, totals, index, value)),
    Definition(accumulation.atomic_add_product, lambda totals, index, x, y: on_element(adding, totals, index, x, y)),
    Definition(accumulation.atomic_merge, lambda totals, index, other: on_element(merging, totals, index, other)),
    Definition(accumulation.clear, lambda totals, index: on_element(clearing, totals, index)),
    Definition(accumulation.out_of_range, out_of_range),
    Definition(accumulation.rounded, rounding),
    Definition(float, lambda x: rounding(x) if is_private(x) else None, (("Accumulator",),)),
    Definition(accumulation.Accumulator, construction),
]
METHODS: dict[str, Rule] = {
    "add": lambda total, value: on_private(adding, total, value),
    "add_product": lambda total, x, y: on_private(adding, total, x, y),
    "merge": lambda total, other: on_private(merging, total, other),
}
