"""The race check against plain vector clocks, on random schedules of accesses, barriers and warp syncs."""

import itertools
import random

BLOCK, KERNELS, ROUNDS = 64, 120, 8
THREADS = [0, 1, 9, 17, 33, 64, 65]
# The size and statement of each kind of access, at byte `at` of `memory`. No two stores leave the same value.
ACCESSES = {
    "read": (4, 'asm volatile("ld.u32 %0, [%1];" : "=r"(seen) : "l"(memory + {at}) : "memory"); sum += seen;'),
    "write": (4, 'asm volatile("st.u32 [%0], %1;" :: "l"(memory + {at}), "r"({value} * 0x01010101) : "memory");'),
    "write a byte": (1, 'asm volatile("st.u8 [%0], {value};" :: "l"(memory + {at}) : "memory");'),
    "atomic": (4, "atomicXor((int *)(memory + {at}), 0x80808080);"),
}
# Each kind of sync, and what threads share if it makes them meet.
SYNCS = {
    "": lambda thread: thread,
    "__syncthreads();": lambda thread: thread // BLOCK,
    "__syncwarp();": lambda thread: thread // 32,
    "__syncwarp(0xffff << (threadIdx.x & 16));": lambda thread: thread // 16,
    "__syncwarp(0x55555555 << (threadIdx.x & 1));": lambda thread: (thread // 32, thread % 2),
}


def draw_rounds(rng):
    threads = rng.sample(THREADS, 3)
    for _ in range(rng.randint(2, ROUNDS)):
        kind = rng.choice(["read", "atomic", *ACCESSES])
        yield rng.choice(threads), kind, rng.randrange(0, 8, ACCESSES[kind][0]), rng.choice(list(SYNCS))


def has_race(rounds, is_shared):
    before = []
    # The rounds that each thread comes after. Idle threads pass them on too.
    known = {thread: set() for thread in range(2 * BLOCK)}
    for number, (thread, _, _, sync) in enumerate(rounds):
        before.append(set(known[thread]))
        known[thread].add(number)
        groups = {}
        for member, seen in known.items():
            groups.setdefault(SYNCS[sync](member), set()).update(seen)
        known = {member: set(groups[SYNCS[sync](member)]) for member in known}
    for (i, (one, kind, at, _)), (j, (other, other_kind, other_at, _)) in itertools.combinations(enumerate(rounds), 2):
        overlap = at < other_at + ACCESSES[other_kind][0] and other_at < at + ACCESSES[kind][0]
        same_memory = not is_shared or one // BLOCK == other // BLOCK
        commute = kind == other_kind and kind in ("read", "atomic")
        if overlap and same_memory and not commute and i not in before[j]:
            return True
    return False


def kernel_text(name, rounds, is_shared):
    lines = [
        f"__global__ void {name}(char *memory, int *sums) {{",
        "int seen, sum = 0, me = blockIdx.x * 64 + threadIdx.x;",
    ]
    if is_shared:
        lines += ["__shared__ int cells[64]; cells[threadIdx.x] = 0; __syncthreads(); memory = (char *)cells;"]
    for number, (thread, kind, at, sync) in enumerate(rounds):
        lines += [f"if (me == {thread}) {{ {ACCESSES[kind][1].format(at=at, value=number + 1)} }}", sync]
    return "\n".join([*lines, "sums[me] = sum; }\n"])


def test_races_are_those_that_vector_clocks_find(samebits):
    rng = random.Random(1)
    kernels = {f"k{number}": (list(draw_rounds(rng)), number % 2 == 1) for number in range(KERNELS)}
    text = "".join(kernel_text(name, *kernel) for name, kernel in kernels.items())
    text += "int main() { char *memory; int *sums; cudaMalloc(&memory, 8); cudaMalloc(&sums, 512);\n"
    text += "".join(f"cudaMemset(memory, 0, 8); {name}<<<2, {BLOCK}>>>(memory, sums);\n" for name in kernels) + "}\n"
    result = samebits("why", samebits.write("random.cu", text))
    racy = {name for name, kernel in kernels.items() if has_race(*kernel)}
    assert KERNELS / 4 < len(racy) < KERNELS * 3 / 4
    assert set(result.causes) == {"race"}, result.stderr
    assert {finding["kernel"] for finding in result.report["findings"]} == racy
