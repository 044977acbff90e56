"""The interface between the rules and a compiler's code generator."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

from ..arithmetic import TOO_MANY_BITS

FLOATS = ("float32", "float64")
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))

# A rule takes the types of a call's arguments. If it applies, it gives the name of the result's type, and a function
# that writes the instructions, given a Code and the arguments' values. It raises Misuse to say what is wrong.
Answer = tuple[str, Callable[..., Any]] | None
Rule = Callable[..., Answer]


class Misuse(Exception):
    pass


class Definition(NamedTuple):
    """A function that is not ours needs patterns: the names of the classes of argument types that the rule is for."""

    function: Any
    rule: Rule
    patterns: tuple[tuple[str, ...], ...] = ()


def name_of(kind: Any) -> str:
    return str(getattr(kind, "literal_type", kind))


def is_number(kind: Any) -> bool:
    return name_of(kind) in (*FLOATS, *INTEGERS, "bool")


class Code(abc.ABC):
    """The place in a function where instructions are being written. `result` is always a type of C."""

    is_kernel: bool
    return_type: Any

    @abc.abstractmethod
    def call(self, name: str, result: str, *arguments: Any, header: str = "flat.h") -> Any:
        """A function of the library. Python's numbers go as int and double."""

    @abc.abstractmethod
    def refuse_if(self, condition: Any, error: type[Exception], message: str) -> None:
        """Raises the error or, in a kernel, fails an assertion. The condition is an int."""

    @abc.abstractmethod
    def cast(self, value: Any, kind: Any, name: str) -> Any:
        """Converts a number as C does."""

    @abc.abstractmethod
    def truth(self, value: Any) -> Any:
        """The boolean of an int."""

    @abc.abstractmethod
    def pair(self, hi: Any, lo: Any) -> Any:
        """The dd of two doubles."""

    @abc.abstractmethod
    def parts(self, pair: Any) -> list[Any]:
        """The two doubles of a dd."""

    @abc.abstractmethod
    def computed(self, name: str, *arguments: Any) -> Any:
        """The dd that a function of the library gives through its first argument."""

    @abc.abstractmethod
    def items(self, values: Any) -> list[Any]:
        """The items of a tuple."""

    @abc.abstractmethod
    def shape(self, array: Any, kind: Any) -> list[Any]:
        """The array's lengths, as int64."""

    @abc.abstractmethod
    def element(self, array: Any, kind: Any, indices: list[Any]) -> Any:
        """An element's address. Indices are int64, count from the end if negative, and are checked on the CPU."""

    @abc.abstractmethod
    def allocate(self, total: str) -> Any:
        """An empty Accumulator of this kind."""

    @abc.abstractmethod
    def address(self, total: Any, kind: Any) -> Any:
        """The address of an Accumulator, or of an element of an array of them."""

    def double(self, value: Any, kind: Any) -> Any:
        """Converts any number to a double, exactly."""
        name = name_of(kind)
        if name == "float32" and self.is_kernel:  # where fastmath would flush a subnormal
            return self.call("widen", "double", value)
        if name in ("int64", "uint64") and abs(getattr(kind, "literal_value", 2**63)) > 2**53:
            rounds = self.call("rounds_signed" if kind.signed else "rounds_unsigned", "int", value)
            self.refuse_if(rounds, ValueError, TOO_MANY_BITS)
        return self.cast(value, kind, "float64")
