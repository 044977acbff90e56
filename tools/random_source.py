"""Seeded random CUDA kernels: arithmetic, math calls, branches and loops, in float, double and int.

A seed gives the same kernel in every Python version, so recorded results stay valid.
"""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

VARIABLES = {"float": ["f0", "f1", "f2", "f3"], "double": ["d0", "d1", "d2"], "int": ["i0", "i1"]}


def calls(names: str, arguments: str) -> list[str]:
    return [f"{name}{{f}}({arguments})" for name in names.split()]


# {f} becomes the f of a float function's name or constant. Most arguments are steered into the function's domain,
# since a NaN would hide every difference that came before it.
MATH = [
    *calls("sin cos tan atan tanh asinh erf erfc cbrt sinpi cospi j0 j1 normcdf", "{0}"),
    *calls("sqrt rsqrt log log2 log10 log1p lgamma y0 y1 rcbrt erfcx", "fabs{f}({0})"),
    *calls("exp exp2 exp10 expm1", "fmin{f}({0}, 4.0{f})"),
    *calls("asin acos atanh erfinv sinh cosh tgamma", "fmod{f}({0}, 1.0{f})"),
    *calls("atan2 hypot fmod remainder", "{0}, {1}"),
    *calls("sin cos exp log sqrt", "{0}"),
    "acosh{f}(1 + fabs{f}({0}))",
    "pow{f}(fabs{f}({0}), fmin{f}({1}, 3.0{f}))",
    "pow{f}({0}, 3.0{f})",
    "exp{f}(-fabs{f}({0}))",
    "ldexp{f}({0}, i0 % 5)",
]
CHEAP = [
    *calls("fabs floor ceil trunc rint round", "{0}"),
    *calls("fmin fmax copysign fdim", "{0}, {1}"),
    "fma{f}({0}, {1}, {2})",
    "(-{0})",
    "(1 / {0})",
]
INTRINSICS = {
    "float": [
        "__sinf({0})",
        "__cosf({0})",
        "__expf(fminf({0}, 4.0{f}))",
        "__logf(fabsf({0}))",
        "__fdividef({0}, {1})",
        "__saturatef({0})",
        "__fmul_rn({0}, {1})",
        "__fadd_rz({0}, {1})",
        "__fmaf_ru({0}, {1}, {2})",
        "__frcp_rd({0})",
        "__fsqrt_ru(fabsf({0}))",
    ],
    "double": ["__dmul_rn({0}, {1})", "__dadd_rd({0}, {1})", "__fma_rz({0}, {1}, {2})", "__drcp_ru({0})"],
}
ARITHMETIC = [
    *["({0} + {1})", "({0} - {1})", "({0} * {1})"] * 3,
    *["({0} / {1})"] * 2,
    "({0} * {1} - {2} * {3})",
    "({0} * {1} + {2} * {3})",
    "({0} - {1} * {2})",
    "({0} * {1} - {2})",
]
INTEGER = [
    "(int)((unsigned){0} + {1})",
    "(int)((unsigned){0} * {1})",
    "({0} ^ {1})",
    "({0} & {1})",
    "({0} / (({1} & 255) + 1))",
    "({0} % (({1} & 255) + 1))",
    "({0} >> ({1} & 31))",
    "(int)((unsigned){0} << ({1} & 31))",
    "min({0}, {1})",
    "max({0}, {1})",
    "__popc({0})",
    "__clz({0})",
    "__mulhi({0}, {1})",
    "(int)__brev({0})",
]
ROUND_NUMBERS = [0.5, 2, 1, 0.25, 3, 4, 10, 0.1, 1.5, -1, -2]

HEADER = """struct Values { double d[3]; float f[4]; int i[2]; };
__constant__ Values table = {{0.7, -1.3, 2.9}, {1.1f, -0.3f, 2.3f, 0.9f}, {3, 5}};

"""
KERNEL = """extern "C" __global__ void kernel{seed}(const Values *in, Values *out, Values given)
{{
    const Values v = in[threadIdx.x];
    float f0 = v.f[0], f1 = v.f[1], f2 = v.f[2], f3 = v.f[3];
    double d0 = v.d[0], d1 = v.d[1], d2 = v.d[2];
    int i0 = v.i[0], i1 = v.i[1];
{body}
    out[threadIdx.x] = Values{{{{d0, d1, d2}}, {{f0, f1, f2, f3}}, {{i0, i1}}}};
}}
"""


class Writer:
    def __init__(self, seed: int, math_weight: float) -> None:
        self.draw = random.Random(seed).random
        self.double_share = self.pick([0, 0, 0.3, 1])
        self.math_weight = math_weight * self.pick([0.3, 1, 2])

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.draw() * len(choices))]

    def weighted(self, *choices: tuple[float, Callable[[], str]]) -> str:
        point = self.draw() * sum(weight for weight, _ in choices)
        for weight, make in choices:
            point -= weight
            if point < 0:
                return make()
        return choices[-1][1]()

    def real_type(self) -> str:
        return "double" if self.draw() < self.double_share else "float"

    def constant(self, kind: str) -> str:
        if kind == "int":
            return str(int(self.draw() * 100))
        if self.draw() < 0.35:
            return f"{self.pick(['given', 'given', 'table'])}.{kind[0]}[{self.pick([0, 1, 2])}]"
        value = self.pick(ROUND_NUMBERS) if self.draw() < 0.5 else round(8 * self.draw() - 4, 5)
        return f"({float(value)}{'f' if kind == 'float' else ''})"

    def fill(self, patterns: Sequence[str], kind: str, depth: int) -> str:
        operands = [self.expression(kind, depth - 1) for _ in range(4)]
        return self.pick(patterns).format(*operands, f="f" if kind == "float" else "")

    def condition(self) -> str:
        kind = "int" if self.draw() < 0.25 else self.real_type()
        test = f"{self.pick(VARIABLES[kind])} {self.pick(['<', '>', '<=', '>='])} {self.expression(kind, 1)}"
        return f"{test} {self.pick(['&&', '||'])} {self.condition()}" if self.draw() < 0.2 else test

    def expression(self, kind: str, depth: int) -> str:
        if depth <= 0 or self.draw() < 0.15:
            return self.constant(kind) if self.draw() < 0.25 else self.pick(VARIABLES[kind])
        if kind == "int":
            return self.weighted(
                (3, lambda: self.fill(INTEGER, kind, depth)),
                (1, lambda: f"(int)fmod((double){self.expression(self.real_type(), depth - 1)} * 16, 1e6)"),
            )
        return self.weighted(
            (10, lambda: self.fill(ARITHMETIC, kind, depth)),
            (self.math_weight, lambda: self.fill(MATH, kind, depth)),
            (1.5, lambda: self.fill(CHEAP, kind, depth)),
            (0.7, lambda: self.fill(INTRINSICS[kind], kind, depth)),
            (0.5, lambda: f"({self.condition()} ? {self.fill(['{0} : {1}'], kind, depth)})"),
            (0.5, lambda: f"({kind}){self.expression(self.real_type(), depth - 1)}"),
            (0.3, lambda: f"({kind})({self.expression('int', depth - 1)} % 16)"),
        )

    def assignment(self) -> str:
        kind = "int" if self.draw() < 0.1 else self.real_type()
        sign = "^=" if kind == "int" else self.pick(["=", "+=", "+=", "-=", "*="])
        return f"{self.pick(VARIABLES[kind])} {sign} {self.expression(kind, self.pick([1, 2, 2, 3]))};"

    def shared_product(self, depth: int) -> str:
        """A product with several readers, some of them behind a branch: where fusing is hardest to predict."""
        kind = self.real_type()
        uses = " ".join(
            self.pick(["", "", "", f"if ({self.condition()}) "])
            + self.pick(["{0} += p;", "{0} -= p;", "{0} = p - {1};", "{0} = {1} - p;", "{0} = {1} * {0} - p;"]).format(
                self.pick(VARIABLES[kind]), self.expression(kind, 1)
            )
            for _ in range(self.pick([1, 2, 3, 5]))
        )
        between = self.statement(depth - 1) if self.draw() < 0.3 else ""
        return f"{{ const {kind} p = {self.fill(['{0} * {1}', '{0} * {1}', '{0} / {1}'], kind, 1)}; {between} {uses} }}"

    def loop(self, depth: int) -> str:
        trips = self.pick(["3", "(i0 & 7)", "(i1 & 3) + 1", "(int)blockDim.x / 12"])
        leave = f" if ({self.condition()}) {self.pick(['break', 'continue'])};" if self.draw() < 0.3 else ""
        return f"for (int k = 0, n = {trips}; k < n; k++) {{{leave} {self.block(depth)} }}"

    def block(self, depth: int) -> str:
        return " ".join(self.statement(depth - 1) for _ in range(self.pick([1, 1, 2, 3])))

    def statement(self, depth: int) -> str:
        if depth <= 0:
            return self.assignment()
        return self.weighted(
            (6, self.assignment),
            (1, lambda: self.shared_product(depth)),
            (1, lambda: f"if ({self.condition()}) {{ {self.block(depth)} }}"),
            (1, lambda: f"if ({self.condition()}) {{ {self.block(depth)} }} else {{ {self.block(depth)} }}"),
            (1.3, lambda: self.loop(depth)),
        )


def kernel(seed: int, math_weight: float = 1.5) -> str:
    writer = Writer(seed, math_weight)
    body = "\n".join("    " + writer.statement(2) for _ in range(writer.pick([3, 4, 5])))
    return KERNEL.format(seed=seed, body=body)


def module(seeds: range, math_weight: float = 1.5) -> str:
    return HEADER + "\n".join(kernel(seed, math_weight) for seed in seeds)
