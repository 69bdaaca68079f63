/* Arithmetic whose result depends on what the optimizer does with it. */
#include <math.h>
#include <stdio.h>

#define APART __attribute__((noinline))

enum { COUNT = 1000 };

static float values[COUNT];
static volatile int count = COUNT, noise;

static APART float sum(const float *from, int length)
{
    float total = 0;

    for (int i = 0; i < length; i++)
        total += from[i];
    return total;
}

static APART float simd_sum(const float *from, int length)
{
    float total = 0;

#pragma omp simd reduction(+ : total)
    for (int i = 0; i < length; i++)
        total += from[i];
    return total;
}

APART void sum_in_memory(float *restrict total, const float *from, int length)
{
#pragma clang loop vectorize(enable)
    for (int i = 0; i < length; i++)
        *total += from[i];
}

static APART float wide_sum(const float *from, int length)
{
    float total = 0;

#pragma clang loop vectorize_width(8)
    for (int i = 0; i < length; i++)
        total += from[i];
    return total;
}

/* The order of its trips does not matter. */
static APART void scale(float *to, int length)
{
#pragma omp simd
    for (int i = 0; i < length; i++)
        to[i] = 1.0F / (to[i] * 3 + (float)i + 1);
}

/* It makes a function too long to be inlined before the copies are made. */
#define PAD(n) (noise = (n), noise = (n), noise = (n), noise = (n), noise = (n), noise = (n))

float regrouped(float value, float step)
{
#pragma clang fp reassociate(on)
    PAD(1), PAD(2), PAD(3), PAD(4), PAD(5), PAD(6);
    return value + step;
}

APART float regroup_twice(float value)
{
    return regrouped(regrouped(value, 1e8F), -1e8F);
}

double residue(double one, double other, double less)
{
    PAD(1), PAD(2), PAD(3), PAD(4), PAD(5), PAD(6);
    return one * other - less;
}

double curve(double value, double power)
{
    PAD(1), PAD(2), PAD(3), PAD(4), PAD(5), PAD(6);
    return pow(value, power);
}

static APART void print_sums(void)
{
    float total = 0;

    sum_in_memory(&total, values, count);
    printf("%a %a %a %a\n", sum(values, count), simd_sum(values, count), total,
           wide_sum(values, count));
}

int main(void)
{
    static volatile double one = 1;

    scale(values, count);
    print_sums();
    printf("%a\n", regroup_twice(values[3]));
    printf("%a %a\n", residue(0.1, 10, 1), residue(0.1, 10, one));
    for (int i = 0; i < 20 * count; i++)
        printf("%a\n", curve(i, 0.5));
}
