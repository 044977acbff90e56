"""A kernel for each instruction. Thread i reads column i of a table of sources, and fills that of the results."""

import re
import subprocess
from pathlib import Path

OPERANDS = 65536  # as FORM_OPERANDS in tests/semantics/form_replay.h
WIDTHS = dict.fromkeys("hHB", 16) | dict.fromkeys("rclFXY", 32) | dict.fromkeys("dD", 64) | {"b": 8, "p": 1}
HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"
PROLOGUE = """.reg .b64 %in, %out, %address, %offset; .reg .b32 %index, %thread, %word; .shared .align 8 .b64 cell[256];
ld.param.b64 %in, [sources]; ld.param.b64 %out, [results];
mov.b32 %index, %ctaid.x; mov.b32 %thread, %tid.x; mad.lo.u32 %index, %index, 256, %thread;
mul.wide.u32 %offset, %index, 8; add.u64 %in, %in, %offset; add.u64 %out, %out, %offset;"""


def load(register: str) -> str:
    width, place = WIDTHS[register[1]], f"[%in+{(int(register[2]) - 4) * OPERANDS * 8}]"
    if width == 1:
        return f"ld.global.b32 %word, {place}; setp.ne.b32 {register}, %word, 0;"
    return f"ld.global.b{width} {register}, {place};"


def store(register: str) -> str:
    width, place = WIDTHS[register[1]], f"[%out+{int(register[2]) * OPERANDS * 8}]"
    if width == 1:
        return f"selp.b32 %word, 1, 0, {register}; st.global.b32 {place}, %word;"
    return f"st.global.b{width} {place}, {register};"


def kernel(name: str, form: str) -> str:
    """One line, so that a complaint from ptxas says which form it means."""
    registers = re.findall(r"%\w\d", form)
    before = [load(register) for register in registers if register[2] >= "4"]
    after = [store(register) for register in registers if register[2] < "4"]
    if re.match(r"(addc|subc|madc)\.", form):
        before.append(f"ld.global.b32 %word, [%in+{len(before) * OPERANDS * 8}]; add.cc.u32 %word, %word, -1;")
    if ".cc." in form:
        after.insert(0, f"addc.u32 %word, 0, 0; st.global.b32 [%out+{OPERANDS * 8}], %word;")
    if "[%address]" in form:  # its one result is what it leaves in memory
        space, cell = form.split(".")[1], f"%{registers[-1][1]}4"
        width = WIDTHS[cell[1]]
        shared = "mov.u64 %address, cell; mad.wide.u32 %address, %thread, 8, %address;"
        before += [load(cell), shared if space == "shared" else f"add.u64 %address, %out, {4 * OPERANDS * 8};"]
        before.append(f"st.volatile.{space}.b{width} [%address], {cell}; membar.gl;")
        after = [f"membar.gl; ld.volatile.{space}.b{width} {cell}, [%address]; st.global.b{width} [%out], {cell};"]
    letters = sorted({register[1] for register in registers})
    declared = [f".reg .{'pred' if letter == 'p' else f'b{WIDTHS[letter]}'} %{letter}<9>;" for letter in letters]
    body = " ".join([*declared, PROLOGUE.replace("\n", " "), *before, form + ";", *after])
    return f".visible .entry {name}(.param .b64 sources, .param .b64 results) {{ {body} ret; }}\n"


def assemble(forms: list[str], cubin: Path) -> list[str]:
    """Returns the forms that ptxas accepts. The kernel of the nth is named form_n."""
    source = cubin.with_suffix(".ptx")
    while True:
        source.write_text(HEADER + "".join(kernel(f"form_{n}", form) for n, form in enumerate(forms)))
        run = subprocess.run(["ptxas", "-arch=sm_90", source, "-o", cubin], capture_output=True, text=True, check=False)
        if run.returncode == 0:
            return forms
        refused = {
            int(line) - HEADER.count("\n") - 1 for line in re.findall(r"line (\d+); (?:error|fatal)", run.stderr)
        }
        if not refused:
            raise SystemExit(run.stderr)
        forms = [form for n, form in enumerate(forms) if n not in refused]
