"""What the start-up hook does for a Numba program, and what it leaves alone."""

import re
import subprocess
import sys

HEAD = "import math\nimport numpy as np\nfrom numba import cuda\n"


def write(samebits, text):
    """The text's first line is line 4."""
    path = samebits.write("program.py", text)
    path.write_text(HEAD + path.read_text())
    return path


def test_a_program_without_numba_gains_no_module_and_keeps_its_own_sitecustomize(samebits):
    samebits.write("own/sitecustomize.py", "GREETING = 'hello'\n")
    program = samebits.write(
        "plain.py", "import sys, sitecustomize\nprint(sitecustomize.GREETING, sorted(sys.modules), sys.path)\n"
    )
    environment = samebits.environment | {"PYTHONPATH": str(samebits.folder / "own")}
    alone = subprocess.run([sys.executable, program], env=environment, capture_output=True, text=True, check=True)
    assert samebits("run", program, env=environment).stdout == alone.stdout


def test_arrays_are_named_through_tuples_scalars_and_strides(samebits):
    program = write(
        samebits,
        """
        @cuda.jit
        def spill(turn, pair, flag):
            pair[1][2, 6] = pair[0][0] + turn.real + flag

        whole = cuda.to_device(np.zeros((3, 12), np.float32))
        spill[1, 1](1j, (cuda.to_device(np.ones(2)), whole[:, ::2]), True)
        """,
    )
    result = samebits("why", program)
    finding = result.finding("out-of-bounds")
    assert (finding["kernel"], finding["line"]) == ("spill", 6)
    assert "pair[1][" in result.words


def test_host_lines_are_the_innermost_of_the_users_own(samebits):
    program = write(
        samebits,
        """
        @cuda.jit
        def add_one(totals):
            totals[0] += 1

        def make():
            return cuda.device_array(1)

        totals = make()
        add_one[1, 1](totals)
        print(totals.copy_to_host())
        """,
    )
    assert "allocated at program.py:9" in samebits("why", program).words


def test_a_typing_error_leads_the_report(samebits):
    program = write(
        samebits,
        """
        @cuda.jit
        def broken(values):
            values[0] = values.no_such_thing

        broken[1, 1](cuda.device_array(1))
        """,
    )
    result = samebits("why", program)
    report = result.words[result.words.index("program.py:6") :]
    assert result.status == 2
    assert re.match(r".{0,40}Numba could not compile this \(TypingError\).*no_such_thing", report)


def test_a_kernel_whose_types_numba_cannot_describe_still_runs(samebits):
    program = write(
        samebits,
        """
        @cuda.jit
        def count(nothings):
            print(len(nothings))

        count[1, 1](((), ()))
        cuda.synchronize()
        """,
    )
    assert samebits("run", program).stdout == "2\n"


def test_a_grid_barrier_orders_its_blocks(samebits):
    program = write(
        samebits,
        """
        @cuda.jit
        def reverse(rows):
            column, grid = cuda.grid(1), cuda.cg.this_grid()
            for row in range(1, rows.shape[0]):
                rows[row, column] = rows[row - 1, rows.shape[1] - 1 - column] + 1
                grid.sync()

        stream = cuda.stream()
        rows = cuda.to_device(np.tile(np.arange(128), (4, 1)), stream=stream)
        reverse[4, 32, stream](rows)
        stream.synchronize()
        print(np.array_equal(rows.copy_to_host()[3], np.arange(128)[::-1] + 3))
        """,
    )
    result = samebits("why", program)
    assert (result.stdout, result.causes) == ("True\n", [])


def test_a_kernel_links_with_cuda_c_and_with_numbas_own_allocator(samebits):
    program = write(
        samebits,
        """
        source = cuda.CUSource('extern "C" __device__ int triple(int *out, int x) { *out = 3 * x; return 0; }')
        triple = cuda.declare_device("triple", "int32(int32)", link=source)

        @cuda.jit
        def show(values):
            print(triple(np.int32(values.copy().sum())))

        show[1, 1](cuda.to_device(np.array([6, 8])))
        cuda.synchronize()
        """,
    )
    result = samebits("why", program, env={"NUMBA_CUDA_ENABLE_NRT": "1"})
    assert (result.status, result.stdout) == (0, "42\n"), result.stderr


COMPILE = """
    import re, sys

    @cuda.jit(device=True)
    def blend(a, b):
        return math.sin(a) * b + cuda.fma(a, b, 0.5) + math.floor(a)

    @cuda.jit("void(float64[:], float32[:])", **eval(sys.argv[1]))
    def kernel(wide, narrow):
        for i in range(cuda.grid(1), wide.size, cuda.gridsize(1)):
            wide[i] = blend(wide[i], wide[0]) ** i
            narrow[i] = math.exp(narrow[i]) / narrow[0]

    print(next(iter(kernel.overloads.values())).library.get_cubin().code.rstrip(b"\\0").decode())
"""


def instructions(ptx):
    return [re.sub(r"\$L\w+|_ZN\w+", "", line) for line in re.findall(r"^\s+([@a-z].*;)", ptx, re.MULTILINE)]


def test_line_information_changes_no_instruction(samebits):
    lined = samebits("run", write(samebits, COMPILE), "{}").stdout
    undo = "\n    from numba.cuda import dispatcher as d; d.compile_cuda = d.compile_cuda.__wrapped__"
    bare = samebits("run", write(samebits, undo + COMPILE), "{}").stdout
    assert re.search(r"\.file.*program\.py", lined)
    assert "program.py" not in bare
    assert len(instructions(lined)) > 100
    assert instructions(lined) == instructions(bare)


def test_a_twin_calls_the_math_library_and_brings_its_bodies(samebits):
    for options, exponential in (("{}", "expf"), ("{'lto': False, 'fastmath': True}", "fast_expf")):
        output = samebits("why", write(samebits, COMPILE), options).stdout
        original, twin, bodies, *strict = output.split("//samebits twin\n")
        called = set(re.findall(r"call.*\s+(__nv_\w+)", twin))
        assert "__nv_" not in "".join(re.findall(r"call.*\s+\w+", original))
        assert {"__nv_sin", "__nv_fma_rn", f"__nv_{exponential}"} <= called
        assert "__nv_floor" not in called
        assert called == set(re.findall(r"\.visible \.func.* (__nv_\w+)", bodies))
        assert ".loc" in twin
        assert ("div.rn.f32" in twin) == ("div.rn.f32" in original) == ("fastmath" not in options)
        assert len(strict) == (2 if "fastmath" in options else 0)
        assert all(part.startswith("//strict twin\n") and "__nv_sin" in part for part in strict)
