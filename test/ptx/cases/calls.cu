// Recursion, calls through pointers, structs as arguments, and the heap.
#include "case.cuh"

#define APART __device__ __attribute__((noinline))

static APART int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static APART int down(int n, int *trail);

static APART int up(int n, int *trail)
{
    int own[3] = {n, 2 * n, *trail};
    int below = n > 0 ? down(n - 1, &own[n % 3]) : 1;
    return *trail = own[0] + own[1] * 3 + own[2] + below;
}

static APART int down(int n, int *trail)
{
    ++*trail;
    return n % 2 ? up(n / 2, trail) + 5 : up(n - 1, trail) * 2;
}

CASE(recursion)
{
    int trail = T;
    out[I] = fibonacci(in[I] % 9) + up(in[I] % 7, &trail);
    out[I + Threads] = trail;
}

static APART int tree_sum(int *values, int half)
{
    if (!half)
        return values[0];
    if (T < half)
        values[T] += values[T + half];
    __syncthreads();
    return tree_sum(values, half / 2) + half;
}

CASE(recursion_with_barriers)
{
    __shared__ int values[Block];
    values[T] = in[I];
    __syncthreads();
    out[I] = tree_sum(values, Block / 2);
}

struct Record {
    char tag;
    short list[5];
    double weight;
};

static APART Record tagged(Record record, int i)
{
    record.tag += i % 50;
    return record;
}

static APART Record weighed(Record record, int i)
{
    record.weight *= record.list[i % 5];
    return record;
}

__device__ Record (*steps[])(Record, int) = {tagged, weighed, tagged};

CASE(function_pointers)
{
    Record record = {1, {2, 3, 4, 5, 6}, 0.5};
    for (int i = 0; i < 4; i++)
        record = steps[in[I + i] % 3](record, in[I]);
    record = (T % 2 ? tagged : weighed)(record, T);
    out[I] = record.tag + 1000 * (int)record.weight;
}

struct Shape {
    virtual __device__ int area() const
    {
        return 0;
    }
};

struct Square : Shape {
    int side;
    __device__ explicit Square(int side) : side(side)
    {
    }
    APART int area() const override
    {
        return side * side;
    }
};

struct Pair : Shape {
    const Shape *first, *second;
    __device__ Pair(const Shape *first, const Shape *second) : first(first), second(second)
    {
    }
    APART int area() const override
    {
        return first->area() + 2 * second->area();
    }
};

CASE(virtual_functions)
{
    Square small(T), large(in[I] % 1000);
    Pair inner(&small, &large), outer(&inner, T % 3 ? (Shape *)&inner : &large);
    const Shape *shapes[] = {&small, &inner, &outer};
    out[I] = shapes[in[I] % 3]->area();
}

static __device__ bool is_refused(unsigned long size)
{
    void *volatile memory = malloc(size);
    bool refused = !memory;
    free(memory);
    return refused;
}

CASE(heap)
{
    __shared__ int *common;
    if (T == 0)
        common = (int *)malloc(Block * sizeof(int));
    __syncthreads();
    if (!common)
        return;
    common[T] = 0;
    for (int round = 1; round < 4; round++) {
        int count = 1 + in[I + round] % 40, *own = (int *)malloc(count * sizeof(int));
        for (int i = 0; i < count; i++)
            own[i] = in[I + i];
        common[T] += own[in[I] % count] + (int)((unsigned long)own % 16);
        free(own);
    }
    __syncthreads();
    out[I] = common[Block - 1 - T] + (T == 5 && is_refused(1UL << 40));
    __syncthreads();
    if (T == 1)
        free(common);
    free(nullptr);
}
