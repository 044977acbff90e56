import numpy as np
from numba import cuda, int32

TILE = 8
PADDED = np.dtype([("tag", np.int8), ("value", np.int64)], align=True)


@cuda.jit
def bins_plainly(values, bins):
    bins[values[cuda.grid(1)] % 4, 1] += 1  # bins_plainly: race | 56 of 64 updates | , 1] | cuda.atomic.add


@cuda.jit
def overruns_shared_in_hoisted_read(values, out):
    stage = cuda.shared.array(TILE, int32)
    t = cuda.threadIdx.x
    total = 0
    for first in range(0, values.size, TILE):
        stage[t] = values[first + t]
        cuda.syncthreads()
        for j in range(TILE):
            weight = stage[first]
            total ^= stage[j] * weight  # overruns_shared_in_hoisted_read: out-of-bounds | stage[8] | moved the read
        cuda.syncthreads()
    out[t] = total


@cuda.jit
def takes_maximum_atomically(values, best):
    cuda.atomic.max(best, 0, values[cuda.grid(1)])


@cuda.jit
def transposes_without_barrier(table, out):
    tile = cuda.shared.array((TILE, TILE), int32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = table[y, x]  # transposes_without_barrier: race | cuda.syncthreads | (4, 0) writes tile[0, 4]
    out[y, x] = tile[x, y]  # transposes_without_barrier: race


@cuda.jit
def multiplies_in_tiles(left, right, out):
    a = cuda.shared.array((TILE, TILE), int32)
    b = cuda.shared.array((TILE, TILE), int32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    n = out.shape[0]
    total = 0
    for start in range(0, n, TILE):
        a[y, x] = left[row, start + x] if row < n and start + x < n else 0
        b[y, x] = right[start + y, column] if column < n and start + y < n else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += a[y, k] * b[k, x]
        cuda.syncthreads()
    if row < n and column < n:
        out[row, column] = total


@cuda.jit
def locks(lock, count):
    while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
        pass
    cuda.threadfence()
    count[0] += 1
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


@cuda.jit
def adds_into_fresh(out):
    out[cuda.grid(1)] += 1  # adds_into_fresh: uninitialized | out[0] | cuda.to_device


@cuda.jit
def bins_in_uncleared_shared(values, out):
    bins = cuda.shared.array(4, int32)
    # bins_in_uncleared_shared: uninitialized | Shared memory
    cuda.atomic.add(bins, values[cuda.grid(1)] % 4, 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < 4:
        out[cuda.threadIdx.x] = bins[cuda.threadIdx.x]


@cuda.jit
def tallies_in_uncleared_local(values, out):
    tally = cuda.local.array(300, int32)
    for k in range(values.size):
        tally[values[k]] += 1  # tallies_in_uncleared_local: uninitialized | Numba promises nothing
    out[cuda.grid(1)] = tally[cuda.grid(1)]


@cuda.jit
def tallies_in_cleared_local(values, out):
    tally = cuda.local.array(40, int32)
    weights = cuda.local.array(8, int32)
    weights[0] = 0
    weights[1] = 1
    for k in range(values.size):
        tally[k] = 0
    for k in range(values.size):
        tally[values[k]] += weights[values[k] % 2]
    out[cuda.grid(1)] = tally[cuda.grid(1)]


@cuda.jit
def clears_part_of_local(values, out):
    tally = cuda.local.array(8, int32)
    for k in range(6):
        tally[k] = 0
    tally[values[cuda.grid(1)] % 6] += 1
    out[cuda.grid(1)] = tally[cuda.grid(1) % 6]


@cuda.jit
def skips_border(out):
    row, column = cuda.grid(2)
    if row < out.shape[0] and column < out.shape[1] - 1:
        out[row, column] = 1


@cuda.jit
def fills_records(out):
    out[cuda.grid(1)].tag = 1
    out[cuda.grid(1)].value = 2


@cuda.jit
def is_given_host_arrays(values, out):
    if cuda.grid(1) % 2:
        out[cuda.grid(1)] = values[cuda.grid(1)]


@cuda.jit
def has_no_guard(out):
    out[cuda.grid(2)] = 1  # has_no_guard: out-of-bounds | out[6, 0] | (6, 8)


@cuda.jit
def leaves_its_view(view):
    view[cuda.grid(1)] = 1  # leaves_its_view: out-of-bounds | view[10] | length is 10


@cuda.jit
def keeps_to_strided_view(view):
    row, column = cuda.grid(2)
    if row < view.shape[0] and column < view.shape[1]:
        view[row, column] = view[row, column] + 1


@cuda.jit
def leaves_its_row(table, out):
    row, column = cuda.grid(2)
    if row < table.shape[0] - 1 and column < table.shape[1]:
        # leaves_its_row: out-of-bounds | axis 1 of table | index 6 | (8, 6) | table[1, 0] | 7 accesses
        out[row, column] = table[row + 1, column] + table[row, column + 1]


@cuda.jit
def leaves_its_column_in_a_loop(table, out):
    column = cuda.grid(1)
    for row in range(table.shape[0] + 1):
        out[column] += table[row, column]  # leaves_its_column_in_a_loop: out-of-bounds | axis 0 of table | index 8


@cuda.jit
def keeps_to_its_rows(table, out):
    height, width = table.shape
    row, column = divmod(cuda.grid(1), width)
    right = column + 1 if column + 1 < width else column + 1 - width
    total = table[row, right] + table[row, (column + 2) % width] + table[row - 1, column - 1]
    total += table[row, width - 1 - column] + table[height - 1 - row, -1] + table.flat[row * width + column]
    for k in range(height):
        total += table[k, column] * table[row, k % width]
    out[row, column] = total


@cuda.jit("void(int32[:, :], int32[:, :, :], int32)")
def keeps_to_rows_of_any_layout(table, cube, n):
    for row in range(-n, n):
        for column in range(-n, n):
            table[row, column] += cube[column, row, column]


@cuda.jit("void(int32[:, :], int32)")
def leaves_row_of_any_layout(table, n):
    table[cuda.grid(1), n] = 1  # leaves_row_of_any_layout: out-of-bounds | axis 1 of table | table[1, 0]


@cuda.jit
def wraps_negative_index(values, out):
    out[cuda.grid(1)] = values[cuda.grid(1) - 1]


@cuda.jit
def overruns_shared(values, out):
    stage = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    stage[t] = values[t]
    cuda.syncthreads()
    out[t] = stage[t + 1]  # overruns_shared: out-of-bounds | stage[32] | 32 elements


@cuda.jit
def overruns_dynamic_shared(values, out):
    stage = cuda.shared.array(0, int32)
    t = cuda.threadIdx.x
    stage[t] = values[t]  # overruns_dynamic_shared: out-of-bounds | stage[8]
    cuda.syncthreads()
    out[t] = stage[31 - t]


@cuda.jit
def waits_inside_guard(values, out):
    stage = cuda.shared.array(64, int32)
    t = cuda.threadIdx.x
    stage[t] = values[t]
    if t < 32:
        cuda.syncthreads()  # waits_inside_guard: barrier
        stage[t] += stage[t + 32]
    cuda.syncthreads()  # waits_inside_guard: barrier
    out[t] = stage[t]


@cuda.jit
def has_too_few_threads(out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = i


@cuda.jit
def has_no_z_extent(out):
    x, y, z = cuda.grid(3)
    if x < out.shape[0] and y < out.shape[1] and z < out.shape[2]:
        out[x, y, z] = 1


@cuda.jit
def swaps_axes_over_window(table, out):
    x, y = cuda.grid(2)
    if x >= table.shape[1] or y >= table.shape[0]:
        return
    total = 0
    for j in range(max(y - 1, 0), min(y + 2, table.shape[0])):
        for i in range(max(x - 1, 0), min(x + 2, table.shape[1])):
            total += table[j, i]
    out[y, x] = total


@cuda.jit
def tests_loosely_in_view(view):
    i = cuda.grid(1)
    if i <= view.size + 3:
        view[i] = i


@cuda.jit
def strides(out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = i


def ramp(*shape, dtype=np.int32):
    return cuda.to_device(np.arange(np.prod(shape), dtype=dtype).reshape(shape))


def fetched(kernel, *inputs, shape, dtype=np.int32):
    out = cuda.device_array(shape, dtype)
    kernel(*inputs, out)  # skips_border: uninitialized | 8 of the 64 elements | out[0, 7]
    return out.copy_to_host()


bins_plainly[1, 64](ramp(64), ramp(4, 2))
takes_maximum_atomically[2, 64](ramp(128, dtype=np.float64), ramp(1, dtype=np.float64))
fetched(transposes_without_barrier[1, (8, 8)], ramp(8, 8), shape=(8, 8))
fetched(multiplies_in_tiles[(2, 2), (8, 8)], ramp(12, 12), ramp(12, 12), shape=(12, 12))
locks[2, 32](ramp(1), ramp(1))
fetched(adds_into_fresh[1, 32], shape=32)
fetched(bins_in_uncleared_shared[1, 32], ramp(32), shape=4)
fetched(tallies_in_uncleared_local[1, 32], ramp(32), shape=32)
fetched(tallies_in_cleared_local[1, 32], ramp(32), shape=32)
fetched(clears_part_of_local[1, 32], ramp(32), shape=32)
fetched(skips_border[1, (8, 8)], shape=(8, 8))
fetched(fills_records[1, 32], shape=32, dtype=PADDED)
is_given_host_arrays[1, 32](np.arange(32), np.empty(32, np.int64))
has_no_guard[1, (8, 8)](ramp(6, 8))
leaves_its_view[1, 16](ramp(64)[8:18])
keeps_to_strided_view[1, (8, 8)](ramp(8, 8)[1:7:2, 2:])
leaves_its_row[1, (8, 8)](ramp(8, 6), ramp(8, 6))
leaves_its_column_in_a_loop[1, 4](cuda.to_device(np.ones((8, 6), np.int32, order="F")), ramp(6))
keeps_to_its_rows[1, 48](ramp(8, 6), ramp(8, 6))
keeps_to_rows_of_any_layout[1, 1](ramp(3, 3), ramp(3, 3, 3), 3)
leaves_row_of_any_layout[1, 2](ramp(4, 4), 4)
fetched(wraps_negative_index[1, 32], ramp(32), shape=32)
fetched(overruns_shared[1, 32], ramp(32), shape=32)
fetched(overruns_dynamic_shared[1, 32, 0, 32], ramp(32), shape=32)
fetched(waits_inside_guard[1, 64], ramp(64), shape=64)
has_too_few_threads[2, 32](ramp(100))  # has_too_few_threads: launch | work for 4 blocks in x | out[64]
has_no_z_extent[1, (4, 4)](ramp(4, 4, 4))  # has_no_z_extent: launch | no z extent
# swaps_axes_over_window: launch | work for 3 blocks in x | out[0, 16]
swaps_axes_over_window[(2, 3), (8, 8)](ramp(12, 20), ramp(12, 20))
tests_loosely_in_view[1, 32](ramp(64)[:32])
fetched(strides[1, 32], shape=100)
overruns_shared_in_hoisted_read[1, TILE](ramp(2 * TILE), ramp(TILE))
print("done")
