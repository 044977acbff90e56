"""Finds every one-token slip that can be planted in a port, and the lines at which each may rightly be reported.

A port marks its parts with the comments "GPU kernels", "GPU host code" and "End of the GPU side". Each statement has a
line of its own, a blank line separates kernels, and an array has one name in all of them.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

KERNELS, HOST_CODE = "GPU kernels", "GPU host code"
MARK = re.compile(rf"\s*(#|//|!) ({KERNELS}|{HOST_CODE}|End of the GPU side)$")
LANGUAGES = {"#": "Python", "//": "C", "!": "Fortran"}

NUMBER = r"\d+\.?\d*(?:[ed][-+]?\d+)?[fu]?"
NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
TOKEN = re.compile(rf"{NUMBER}|\.\w+\.|{NAME}|<<<|>>>|<<|>>|\+\+|--|\*\*|//|&&|\|\||[-+*/<>=!]=|\S")
HEADERS = {"if", "elif", "else", "for", "while", "do"}
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/="}

# A token may slip to any other of its group.
OPERATORS = {
    "Python": ["+ - * /", "// % /", "<< >>", "and or", "min max"],
    "C": ["+ - * /", "<< >>", "&& ||", "min max", "fmin fmax", "fminf fmaxf"],
    "Fortran": ["+ - * /", ".and. .or.", "min max"],
}
UPDATES = ["= += -=", "*= = +=", "/= *= ="]
COMPARISONS = ["< <=", "> >=", "== !=", "== <=", "< >"]
TYPES = {
    "Python": {"float64": "float32 int64", "float32": "int32", "int32": "int8 int64"},
    "C": {"double": "float int", "float": "int", "int": "unsigned char", "unsigned": "int", "fabs": "fabsf"}
    | {name: name + "f" for name in ("sqrt", "exp", "log", "sin", "cos", "pow", "fmin", "fmax")},
    "Fortran": {"dble": "real int", "real": "int"},
}


@dataclass
class Line:
    number: int
    language: str
    part: str
    kernel: int  # counts blank lines
    tokens: list[re.Match[str]]

    @property
    def words(self) -> list[str]:
        return [token[0] for token in self.tokens]


@dataclass(frozen=True)
class Slip:
    kind: str
    line: int
    column: int
    old: str
    new: str

    def plant(self, source: str) -> str:
        lines = source.split("\n")
        text = lines[self.line - 1]
        lines[self.line - 1] = text[: self.column] + self.new + text[self.column + len(self.old) :]
        return "\n".join(lines)


def gpu_side(source: str) -> list[Line]:
    """Its statements, without the heads of functions, directives, and lines that only close a block."""
    lines, language, part, kernel = [], "", "", 0
    for number, text in enumerate(source.split("\n"), 1):
        if mark := MARK.match(text):
            language, part = LANGUAGES[mark[1]], mark[2]
        elif not text.strip():
            kernel += 1
        elif part in (KERNELS, HOST_CODE) and re.match(r"\s+(?!end\b)\w", text):
            lines.append(Line(number, language, part, kernel, list(TOKEN.finditer(text))))
    return lines


def subscripts(line: Line) -> Iterator[bool]:
    """Whether each token is inside a subscript. In Fortran that is a list whose name is not a keyword or intrinsic."""
    opened: list[bool] = []
    for before, word in zip(["", *line.words], line.words, strict=False):
        if word in "([":
            is_array = before.isidentifier() and before not in HEADERS | {"min", "max", "sqrt", "exp", "real", "dble"}
            opened.append(is_array if line.language == "Fortran" else word == "[")
        elif word in ")]":
            opened.pop()
        yield any(opened)


def partners(word: str, groups: list[str]) -> list[str]:
    return [other for group in groups if word in group.split() for other in group.split() if other != word]


def other_numbers(word: str) -> list[str]:
    """An integer is off by one, and a real number has one digit off by one."""
    if word.rstrip("u").isdigit():
        return [re.sub(r"\d+", str(int(word.rstrip("u")) + step), word) for step in (-1, 1)]
    digits = re.finditer(r"\d", re.split("[ed]", word)[0][:6])
    return [word[: digit.start()] + str((int(digit[0]) + 1) % 10) + word[digit.end() :] for digit in digits]


def other_types(word: str, language: str) -> list[str]:
    if re.fullmatch(r"\d+\.\d*", word) and language == "C":
        return [word + "f"]
    if re.fullmatch(r"\d+\.\d*d0", word):
        return [word.removesuffix("d0")]
    module, dot, name = word.rpartition(".")
    return [module + dot + other for other in TYPES[language].get(name, "").split()]


def slips_in_kernel(lines: list[Line]) -> Iterator[Slip]:
    def is_variable(line: Line, at: int) -> bool:
        return line.words[at].isidentifier() and line.words[at + 1 : at + 2] not in (["("], ["["])

    indices = {
        line.words[at]
        for line in lines
        for at, is_inside in enumerate(subscripts(line))
        if is_inside and is_variable(line, at)
    }
    for line in lines:
        is_header = line.words[0] in HEADERS
        may_update = line.language != "Fortran" and not is_header and target_of(line) == 0
        for at, is_inside in enumerate(subscripts(line)):
            word = line.words[at]
            role = "index" if is_inside else "bound" if is_header else ""
            choices = {
                role or "operator": partners(word, OPERATORS[line.language] + UPDATES * may_update),
                "type": other_types(word, line.language),
            }
            if re.fullmatch(NUMBER, word):
                choices[role or "literal"] = other_numbers(word)
            elif re.search(r"(Idx|Dim)\.[xy]$", word):
                choices["index"] = [word[:-1] + ("y" if word[-1] == "x" else "x")]
            elif is_inside and is_variable(line, at):
                choices["index"] = sorted(indices - {word})
            elif others := partners(word, COMPARISONS):
                choices["bound"] = others
            for kind, others in choices.items():
                yield from (Slip(kind, line.number, line.tokens[at].start(), word, other) for other in others)


def shuffled_slips(source: str, part: str, chance: random.Random) -> Iterator[Slip]:
    """Takes the kinds in turn, and within a kind the tokens in random order, each with one of its slips."""
    kinds: dict[str, dict[tuple[int, int], list[Slip]]] = {}
    for _, lines in groupby((line for line in gpu_side(source) if line.part == part), lambda line: line.kernel):
        for slip in slips_in_kernel(list(lines)):
            kinds.setdefault(slip.kind, {}).setdefault((slip.line, slip.column), []).append(slip)
    queues = [chance.sample(list(tokens.values()), len(tokens)) for _, tokens in sorted(kinds.items())]
    chance.shuffle(queues)
    while any(queues):
        yield from (chance.choice(queue.pop()) for queue in queues if queue)


def target_of(line: Line) -> int | None:
    """The position of the name that the line assigns, stores into or loops over."""
    words = line.words
    names = [at for at, word in enumerate(words) if re.fullmatch(NAME, word)]
    if "atomic" in words[0]:
        return names[1]
    inside = list(subscripts(line))
    sign = next((at for at, word in enumerate(words) if word in ASSIGNMENTS | {"in"}), 0)
    return max((at for at in names if at < sign and not inside[at]), default=None)


def right_lines(source: str, slip: Slip) -> set[int]:
    """The planted line, and the first line that uses its value.

    The value of a condition or of a loop's head is used by the first statement under it that is not such a head. That
    of an assignment is used by the next line that reads the name. An array's reader may be in any kernel, and the
    search then goes round to the first.
    """
    lines = gpu_side(source)
    at = next(at for at, line in enumerate(lines) if line.number == slip.line)
    planted, later = lines[at], lines[at + 1 :] + lines[:at]
    target = target_of(planted)
    if planted.words[0] in HEADERS:
        users = [line for line in later if line.words[0] not in HEADERS | {"return"}]
    elif target is None:
        users = []
    else:
        name = planted.words[target]
        is_array = "atomic" in planted.words[0] or planted.words[target + 1] in "(["
        users = [
            line
            for line in later
            if line.part == planted.part and (is_array or line.kernel == planted.kernel) and reads(line, name)
        ]
    return {slip.line} | {line.number for line in users[:1]}


def reads(line: Line, name: str) -> bool:
    overwritten = target_of(line) if "=" in line.words else None
    return any(word == name and at != overwritten for at, word in enumerate(line.words))
