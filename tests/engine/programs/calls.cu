// Calls through pointers and virtual tables, recursion, structures by value, alloca and jump tables, all divergent.
#include "show.cuh"

#include <alloca.h>

__device__ __noinline__ unsigned twice(unsigned x)
{
    return 2 * x;
}

__device__ __noinline__ unsigned scrambled(unsigned x)
{
    return scramble(x);
}

__device__ unsigned (*functions[])(unsigned) = {twice, scrambled};

__device__ unsigned through_pointers(unsigned thread)
{
    return functions[scramble(thread) % 2](thread);
}

struct Shape {
    unsigned size;
    __device__ virtual unsigned area() const = 0;
};

struct Square : Shape {
    __device__ unsigned area() const override
    {
        return size * size;
    }
};

struct Triangle : Shape {
    __device__ unsigned area() const override
    {
        return size * (size + 1) / 2;
    }
};

__device__ __noinline__ unsigned area_of(const Shape *shape)
{
    return shape->area();
}

__device__ unsigned virtual_calls(unsigned thread)
{
    Square square;
    Triangle triangle;
    square.size = triangle.size = thread;
    return area_of(thread % 3 ? (Shape *)&square : &triangle);
}

__device__ __noinline__ unsigned tree(unsigned depth, const unsigned *parent)
{
    unsigned here = scramble(*parent + depth);
    return depth < 2 ? here : 3 * tree(depth - 1, &here) + tree(depth - 2, &here);
}

__device__ unsigned recursion(unsigned thread)
{
    return tree(thread % 8, &thread);
}

struct Mixed {
    signed char small;
    double wide;
    short several[3];
};

__device__ __noinline__ Mixed advance(Mixed mixed, signed char step)
{
    mixed.small += step;
    mixed.wide *= step;
    mixed.several[step & 1] -= mixed.several[2];
    return mixed;
}

__device__ unsigned structures_by_value(unsigned thread)
{
    Mixed mixed = advance({(signed char)thread, 0.1 * thread, {1, 2, (short)thread}}, (signed char)scramble(thread));
    return mixed.small + __double2loint(mixed.wide) + 3 * mixed.several[0] + 5 * mixed.several[1];
}

__device__ __noinline__ unsigned on_the_stack(unsigned count)
{
    unsigned *values = (unsigned *)alloca(count * sizeof(unsigned));
    for (unsigned i = 0; i < count; i++)
        values[i] = scrambled(count + i);
    return values[scramble(count) % count] + values[0];
}

__device__ unsigned stack_allocation(unsigned thread)
{
    return on_the_stack(1 + thread % 13) + on_the_stack(1 + thread % 5);
}

__device__ unsigned jump_table(unsigned thread)
{
    unsigned value;
    asm volatile("{ targets: .branchtargets first, second, third; brx.idx %1, targets;"
                 "first: mov.u32 %0, 10; bra done; second: mov.u32 %0, 20; bra done; third: mov.u32 %0, 30; done: }"
                 : "=r"(value)
                 : "r"(scramble(thread) % 3));
    return value;
}

int main()
{
    SHOW(through_pointers);
    SHOW(virtual_calls);
    SHOW(recursion);
    SHOW(structures_by_value);
    SHOW(stack_allocation);
    SHOW(jump_table);
}
