"""The race check against plain vector clocks, on random schedules of accesses, barriers, warp syncs and flags."""

import collections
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
OPENING = "__global__ void {}(char *memory, int *sums) {{ int seen, sum = 0, me = blockIdx.x * 64 + threadIdx.x;"
CLOSING = "sums[me] = sum; }\n"


def draw_rounds(rng):
    threads = rng.sample(THREADS, 3)
    for _ in range(rng.randint(2, ROUNDS)):
        kind = rng.choice(["read", "atomic", *ACCESSES])
        yield rng.choice(threads), kind, rng.randrange(0, 8, ACCESSES[kind][0]), rng.choice(list(SYNCS))


def has_unordered_pair(rounds, before, is_shared=False):
    for (i, (one, kind, at, _)), (j, (other, other_kind, other_at, _)) in itertools.combinations(enumerate(rounds), 2):
        overlap = at < other_at + ACCESSES[other_kind][0] and other_at < at + ACCESSES[kind][0]
        same_memory = not is_shared or one // BLOCK == other // BLOCK
        commute = kind == other_kind and kind in ("read", "atomic")
        if overlap and same_memory and not commute and i not in before[j]:
            return True
    return False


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
    return has_unordered_pair(rounds, before, is_shared)


def kernel_text(name, rounds, is_shared):
    lines = [OPENING.format(name)]
    if is_shared:
        lines += ["__shared__ int cells[64]; cells[threadIdx.x] = 0; __syncthreads(); memory = (char *)cells;"]
    for number, (thread, kind, at, sync) in enumerate(rounds):
        lines += [f"if (me == {thread}) {{ {ACCESSES[kind][1].format(at=at, value=number + 1)} }}", sync]
    return "\n".join([*lines, CLOSING])


def draw_flag_rounds(rng):
    """Each round acquires some flags, makes an access and releases some. Flag 2 is the block's own."""
    threads = rng.sample(THREADS, 5)
    for kind in [*rng.choices(["read", "atomic"]) * rng.randint(2, 5), *rng.choices(list(ACCESSES), k=2)]:
        flags = [[flag for flag in range(3) if rng.random() < 0.7] for _ in ("acquired", "released")]
        yield rng.choice(threads), kind, 0, flags


def has_race_despite_flags(rounds):
    before, known = [], collections.defaultdict(set)
    for number, (thread, _, _, (acquired, released)) in enumerate(rounds):
        names = ["first", "second", ("own", thread // BLOCK)]
        known[thread].update(*(known[names[flag]] for flag in acquired))
        before.append(set(known[thread]))
        known[thread].add(number)
        for flag in released:
            known[names[flag]] |= known[thread]
    return has_unordered_pair(rounds, before)


def flag_kernel_text(name, rounds):
    """A relaxed counter, which orders nothing, makes the rounds follow each other."""
    flags = [("gpu", "memory + 8"), ("gpu", "memory + 12"), ("cta", "memory + 16 + 4 * blockIdx.x")]
    load = 'asm volatile("ld.{}.{}.u32 %0, [%1];" : "=r"(seen) : "l"({}) : "memory");'
    add = 'asm volatile("red.{}.{}.add.u32 [%0], 1;" :: "l"({}) : "memory");'
    lines = [OPENING.format(name)]
    for number, (thread, kind, at, (acquired, released)) in enumerate(rounds):
        lines += [
            f"if (me == {thread}) {{ do {load.format('relaxed', 'gpu', 'memory + 24')} while (seen != {number});",
            *(load.format("acquire", *flags[flag]) + "sum += seen;" for flag in acquired),
            ACCESSES[kind][1].format(at=at, value=number + 1),
            *(add.format("release", *flags[flag]) for flag in released),
            add.format("relaxed", "gpu", "memory + 24") + "}",
        ]
    return "\n".join([*lines, CLOSING])


def assert_races_are_in(samebits, racy, texts):
    text = "".join(texts.values())
    text += "int main() { char *memory; int *sums; cudaMalloc(&memory, 32); cudaMalloc(&sums, 512);\n"
    text += "".join(f"cudaMemset(memory, 0, 32); {name}<<<2, {BLOCK}>>>(memory, sums);\n" for name in texts) + "}\n"
    result = samebits("why", samebits.write("random.cu", text))
    assert len(texts) / 4 < len(racy) < len(texts) * 3 / 4
    assert set(result.causes) == {"race"}, result.stderr
    assert {finding["kernel"] for finding in result.report["findings"]} == racy


def test_races_are_those_that_vector_clocks_find(samebits):
    rng = random.Random(1)
    kernels = {f"k{number}": (list(draw_rounds(rng)), number % 2 == 1) for number in range(KERNELS)}
    racy = {name for name, kernel in kernels.items() if has_race(*kernel)}
    assert_races_are_in(samebits, racy, {name: kernel_text(name, *kernel) for name, kernel in kernels.items()})


def test_races_across_flags_are_those_that_vector_clocks_find(samebits):
    rng = random.Random(1)
    kernels = {f"k{number}": list(draw_flag_rounds(rng)) for number in range(KERNELS)}
    racy = {name for name, rounds in kernels.items() if has_race_despite_flags(rounds)}
    assert_races_are_in(samebits, racy, {name: flag_kernel_text(name, rounds) for name, rounds in kernels.items()})
