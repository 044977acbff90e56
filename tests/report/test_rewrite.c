#include "report/rewrite.h"
#include "unit.h"

typedef struct example {
    const char *line, *rewritten; // NULL where the line must be left alone
} example;

static void check(const example *e, const char *rewritten)
{
    assert_string_equal(rewritten ? rewritten : "(left alone)", e->rewritten ? e->rewritten : "(left alone)");
}

static void check_atomics(const example *examples, size_t count, bool is_python)
{
    sb_arena arena = {0};
    for (const example *e = examples; e < examples + count; e++)
        check(e, sb_rewrite_atomic(&arena, e->line, is_python, false));
    sb_arena_free(&arena);
}

static void numba_updates_become_atomic(void **state)
{
    (void)state;
    static const example examples[] = {
        {"  a[0] += f(x, y=1)", "  cuda.atomic.add(a, 0, f(x, y=1))"},
        {"a[i, j] -= w * v  # why", "cuda.atomic.sub(a, (i, j), w * v)  # why"},
        {"if i < n: a[b[i, 0]] |= 4", "if i < n: cuda.atomic.or_(a, b[i, 0], 4)"},
        {"a[i] = a[i] - x + y", "cuda.atomic.add(a, i, -x + y)"},
        {"a[i] = a[i] + 1 if x else 0", NULL},
        {"a[i] = a[i] * 2", NULL},
        {"a[i] *= 2", NULL},
        {"a[i] //= 2", NULL},
        {"a[i] += (x +", NULL},
        {"a[i] += x + \\", NULL},
        {"a[:] += 1", NULL},
        {"total += a[i]", NULL},
        {"b[0], a[i] = a[i] + 1, 2", NULL},
        {"]] += 1", NULL},
        {"=", NULL},
        {"", NULL},
    };
    check_atomics(examples, SB_COUNT(examples), true);
}

static void c_updates_become_atomic(void **state)
{
    (void)state;
    static const example examples[] = {
        {"  g[3 * k + 1] += w; // why", "  atomicAdd(&g[3 * k + 1], w); // why"},
        {"if (i <= n) *total -= a - b;", "if (i <= n) atomicAdd(total, -(a - b));"},
        {"for (int k = 0; k < 3; k++) p->x[k] += 1;", "for (int k = 0; k < 3; k++) atomicAdd(&p->x[k], 1);"},
        {"if (ok) { bins[v]++; }", "if (ok) { atomicAdd(&bins[v], 1); }"},
        {"else a[i] = a[i] + x;", "else atomicAdd(&a[i], x);"},
        {"a[i] = a[i] + x > 0 ? 1 : 0;", NULL},
        {"a[i] = a[i] + x << 1;", NULL},
        {"a[i] <<= 1;", NULL},
        {"float v = v + 1;", NULL},
        {"a[i] += x", NULL},
        {"*p++;", NULL},
    };
    check_atomics(examples, SB_COUNT(examples), false);
}

static void allocations_give_zeros(void **state)
{
    (void)state;
    static const example in_numba[] = {
        {"t = cuda.device_array((n, 3), dtype=f4)", "t = cuda.to_device(np.zeros((n, 3), dtype=f4))"},
        {"t = cuda.device_array_like(x)  # out", "t = cuda.to_device(np.zeros(x.shape, x.dtype))  # out"},
        {"t = cuda.device_array(3, stream=s)", NULL},
        {"a, b = cuda.device_array(1), cuda.device_array(2)", NULL},
        {"t = cuda.device_array(", NULL},
    };
    static const example in_c[] = {
        {"  cudaMalloc(&p, n * sizeof(int));",
         "  cudaMalloc(&p, n * sizeof(int));\n  cudaMemset(p, 0, n * sizeof(int));"},
        {"CHECK(cudaMalloc((void **)&p, 8));", "CHECK(cudaMalloc((void **)&p, 8));\ncudaMemset(p, 0, 8);"},
        {"cudaMalloc(&a, 8); cudaMalloc(&b, 8);", NULL},
        {"if (x) cudaMalloc(&p, 8);", NULL},
    };
    sb_arena arena = {0};
    for (const example *e = in_numba; e < in_numba + SB_COUNT(in_numba); e++)
        check(e, sb_rewrite_allocation(&arena, e->line, true, "np"));
    for (const example *e = in_c; e < in_c + SB_COUNT(in_c); e++)
        check(e, sb_rewrite_allocation(&arena, e->line, false, "np"));
    sb_arena_free(&arena);
}

static void only_the_local_array_in_use_is_cleared(void **state)
{
    (void)state;
    sb_arena arena = {0};
    assert_string_equal(sb_rewrite_local(&arena, "  float t[4][2]; // x", false, "s += t[i][0];"),
                        "  float t[4][2] = {}; // x");
    assert_string_equal(sb_rewrite_local(&arena, " t = cuda.local.array(8, f4)", true, "t[k] += 1"),
                        " t = cuda.local.array(8, f4)\n t[:] = 0");
    assert_null(sb_rewrite_local(&arena, "float t[4];", false, "s += out[i];"));
    assert_null(sb_rewrite_local(&arena, "__shared__ float t[4];", false, "s += t[i];"));
    assert_null(sb_rewrite_local(&arena, "return t[4];", false, "s += t[i];"));
    sb_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numba_updates_become_atomic),
        cmocka_unit_test(c_updates_become_atomic),
        cmocka_unit_test(allocations_give_zeros),
        cmocka_unit_test(only_the_local_array_in_use_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
