"""Every exact scalar instruction that is worth asking the card about, and many that ptxas will turn down.

A register's letter says what it holds (see tests/semantics/form_replay.h). Results are numbered from 0, sources from 4.
"""

import re
from collections.abc import Iterator
from itertools import product

LETTERS = {"pred": "p", "f16": "H", "bf16": "B", "f32": "F", "f64": "D", "f16x2": "X", "bf16x2": "Y", "tf32": "r"}
LETTERS |= {"u16x2": "r", "s16x2": "r", "e4m3x2": "h", "e5m2x2": "h"}
LETTERS |= {kind + bits: letter for kind in "bus" for bits, letter in zip(("8", "16", "32", "64"), "bhrd", strict=True)}

WORD = "(b16|b32|b64)"
INTEGER = "(u16|u32|u64|s16|s32|s64)"
LIMB = "(u32|s32|u64|s64)"
WHOLE = "(u8|u16|u32|u64|s8|s16|s32|s64)"
HALF = "(f16|bf16|f16x2|bf16x2)"
FLOAT = "(f16|bf16|f32|f64)"
ANY_FLOAT = "(f16|bf16|f16x2|bf16x2|f32|f64)"
ROUND = "(.rn|.rz|.rm|.rp)"
TO_WHOLE = "(.rni|.rzi|.rmi|.rpi)"
FLOAT_COMPARE = "(eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan)"

# Each line is a spelling with (alternatives|in|parentheses), then its operands as letters: T stands for the last type
# written and U for the one before it.
FAMILIES = f"""
(add|sub|min|max|div|rem).{INTEGER} T,T,T
(add|sub).sat.s32 T,T,T
(add|min|max).(u16x2|s16x2) T,T,T
(min|max).relu.(s16x2|s32) T,T,T
mul.(lo|hi).{INTEGER} T,T,T
mul.wide.(u16|s16) r,T,T
mul.wide.(u32|s32) d,T,T
(mad.lo|mad.hi|sad).{INTEGER} T,T,T,T
mad.wide.(u16|s16) r,T,T,r
mad.wide.(u32|s32) d,T,T,d
(mad|mad24).hi.sat.s32 T,T,T,T
mul24.(lo|hi).(u32|s32) T,T,T
mad24.(lo|hi).(u32|s32) T,T,T,T
(abs|neg).(s16|s32|s64) T,T
(dp4a|dp2a.lo|dp2a.hi).(u32|s32).(u32|s32) r,r,r,r
(vabsdiff2|vabsdiff4).u32.u32.u32(|.add) r,r,r,r
(add.cc|addc|addc.cc|sub.cc|subc|subc.cc).{LIMB} T,T,T
(mad.lo.cc|mad.hi.cc|madc.lo|madc.hi|madc.lo.cc|madc.hi.cc).{LIMB} T,T,T,T
(and|or|xor).(pred|b16|b32|b64) T,T,T
(not|cnot|mov).(pred|b16|b32|b64) T,T
mov.(f32|f64) T,T
lop3.b32 r,r,r,r,(1|2|4|8|16|32|64|128|150|202|232)
lop3.(and|or).b32 r/p,r,r,r,128,p
(shl|shr).{WORD} T,T,c
shr.{INTEGER} T,T,c
shf.(l|r).(clamp|wrap).b32 r,r,r,c
(popc|clz).(b32|b64) r,T
brev.(b32|b64) T,T
bfind(|.shiftamt).{LIMB} r,T
fns.b32 r,r,l,c
bfe.{LIMB} T,T,c,c
bfi.(b32|b64) T,T,T,c,c
szext.(clamp|wrap).(u32|s32) r,r,c
bmsk.(clamp|wrap).b32 r,c,c
prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) r,r,r,r
mov.b32 r,{{h,h}}
mov.b32 r,{{b,b,b,b}}
mov.b64 d,{{r,r}}
mov.b64 d,{{h,h,h,h}}
mov.b32 {{h,h}},r
mov.b32 {{b,b,b,b}},r
mov.b64 {{r,r}},d
mov.b64 {{h,h,h,h}},d
selp.(b16|u32|s64|f32|f64) T,T,T,p
slct(|.ftz).(b16|u32|s64|f32|f64).(s32|f32) U,U,U,T
(add|sub|mul)(|.rn|.rz|.rm|.rp)(|.ftz)(|.sat).{ANY_FLOAT} T,T,T
(fma|mad){ROUND}(|.ftz)(|.sat).(f32|f64) T,T,T,T
fma.rn(|.ftz)(|.sat|.relu).{HALF} T,T,T,T
div{ROUND}(|.ftz).(f32|f64) T,T,T
(rcp|sqrt){ROUND}(|.ftz).(f32|f64) T,T
(abs|neg)(|.ftz).{ANY_FLOAT} T,T
copysign.(f32|f64) T,T,T
(min|max)(|.ftz)(|.NaN)(|.xorsign.abs).{ANY_FLOAT} T,T,T
testp.(finite|infinite|number|notanumber|normal|subnormal).(f32|f64) p,T
setp.(eq|ne|lt|le|gt|ge|lo|ls|hi|hs).(b16|b32|b64|u16|u32|u64|s16|s32|s64) p,T,T
setp.{FLOAT_COMPARE}(|.ftz).{FLOAT} p,T,T
setp.(lt|geu)(|.ftz).(s32|f32|f64|f16x2|bf16x2) p/p,T,T
setp.(le|neu).(and|or|xor).(u64|f32|f16x2|bf16x2) p/p,T,T,p
set.(eq|ltu|ge)(|.ftz).(u16|s32|u32|f32|f16|bf16|f16x2|bf16x2).(b16|s32|u64|f16|bf16|f32|f64|f16x2|bf16x2) U,T,T
set.gt.(and|or|xor).(u32|f32|f16x2).(s16|f32|f16x2) U,T,T,p
cvt(|.sat).{WHOLE}.{WHOLE} U,T
cvt{ROUND}(|.sat|.ftz).{FLOAT}.{WHOLE} U,T
cvt{TO_WHOLE}(|.ftz).{WHOLE}.{FLOAT} U,T
cvt.rzi.sat.{WHOLE}.{FLOAT} U,T
cvt(|.rn|.rz|.rm|.rp|.rni|.rzi|.rmi|.rpi)(|.ftz)(|.sat).{FLOAT}.{FLOAT} U,T
cvt(.rn|.rz|.rna)(.relu|.satfinite|.relu.satfinite).(f16|bf16).f32 U,T
cvt(.rn|.rz|.rna)(|.relu)(|.satfinite).tf32.f32 U,T
cvt(.rn|.rz)(|.relu)(|.satfinite).(f16x2|bf16x2|e4m3x2|e5m2x2).f32 U,T,T
cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f16x2 U,T
cvt.rn(|.relu).f16x2.(e4m3x2|e5m2x2) U,T
cvt.pack.sat.(u16|s16).s32 r,r,r
cvt.pack.sat.(u8|s8).s32.b32 r,c,c,r
atom.(global|shared).(and|or|xor|exch).(b32|b64) T,[],T
atom.(global|shared).cas.{WORD} T,[],T,T
atom.(global|shared).(add|inc|dec|min|max).(u32|s32|u64|s64|f32|f64) T,[],T
atom.(global|shared).add.noftz.{HALF} T,[],T
red.(global|shared).add.(u32|f32|f64) [],T
red.(global|shared).add.noftz.{HALF} [],T
red.global.add.v2.f32 [],{{T,T}}
red.global.(add|min|max).noftz.v2.{HALF} [],{{T,T}}
"""


def expand(pattern: str) -> Iterator[str]:
    pieces = [piece.split("|") for piece in re.split(r"[()]", pattern)]
    return ("".join(choice) for choice in product(*pieces))


def with_registers(spelling: str, operands: str) -> str:
    *_, before, last = spelling.split(".")
    operands = operands.replace("T", LETTERS.get(last, "")).replace("U", LETTERS.get(before, ""))
    results = re.match(r"(\{.*?\}|[\w/]+)?", operands)
    assert results is not None

    def number(text: str, first: int) -> str:
        numbers = iter(range(first, 9))

        def name(match: re.Match[str]) -> str:
            index = next(numbers)
            return f"%{match[0]}{index}" if match[0].isalpha() else match[0].replace("[]", "[%address]")

        return re.sub(r"\w+|\[\]", name, text)

    text = number(results[0], 0) + number(operands[results.end() :], 4)
    return spelling + " " + text.replace("/", "|").replace(",", ", ")


def candidates() -> list[str]:
    return [with_registers(*form.split()) for family in FAMILIES.strip().splitlines() for form in expand(family)]
