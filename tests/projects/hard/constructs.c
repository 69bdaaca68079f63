/* Whatever makes a function hard to copy or to switch within. It prints a checksum of each. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hard.h"

static unsigned mix(unsigned state, unsigned more)
{
    return state % 3 ? state * 31 + more : (state >> 3) ^ more * 7;
}

static unsigned add_up(int count, ...)
{
    unsigned sum = 0;
    va_list arguments;

    va_start(arguments, count);
    for (int i = 0; i < count; i++)
        sum = i % 2 ? mix(sum, va_arg(arguments, unsigned))
                    : sum + (unsigned)va_arg(arguments, double);
    va_end(arguments);
    return sum;
}

static unsigned variadic(unsigned rounds)
{
    unsigned sum = 0;

    for (unsigned i = 0; i < rounds; i++)
        sum ^= add_up((int)(i % 5), 1.5, i, 2.5, sum % 1000);
    return sum;
}

static unsigned interpret(unsigned rounds)
{
    static const void *const handlers[] = {&&add, &&scale, &&repeat, &&stop};
    static const unsigned char code[] = {0, 1, 0, 0, 2, 3};
    const unsigned char *next = code;
    unsigned value = 1, done = 0;

    goto *handlers[*next++];
add:
    value += done;
    goto *handlers[*next++];
scale:
    for (unsigned i = 0; i < value % 4; i++)
        value = mix(value, i);
    if (value % 7 == 0)
        goto add;
    goto *handlers[*next++];
repeat:
    if (++done < rounds)
        next = code;
    goto *handlers[*next++];
stop:
    return value;
}

/* This one keeps its labels and compares them, so its table must not be swapped. */
static unsigned thread_directly(unsigned rounds)
{
    static const void *const handlers[] = {&&twist, &&repeat, &&stop};
    const void *code[] = {handlers[rounds == 0], handlers[0], handlers[1], handlers[2]};
    const void **next = code;
    unsigned value = 1, done = 0;

    goto **next++;
twist:
    value = mix(value, *next == handlers[done % 2]);
    goto **next++;
repeat:
    if (++done < rounds)
        next = code;
    goto **next++;
stop:
    return value;
}

static jmp_buf escape;

static __attribute__((noinline)) unsigned descend(unsigned depth, unsigned seed)
{
    if (!depth && seed % 3 == 0)
        longjmp(escape, 1);
    return depth ? mix(descend(depth - 1, seed), depth) : seed;
}

static unsigned jump(unsigned rounds)
{
    const unsigned unchanged = mix(rounds, 5);
    volatile unsigned sum = 0;

    for (volatile unsigned i = 0; i < rounds / 8; i++) {
        if (setjmp(escape))
            sum += unchanged;
        else
            for (unsigned depth = 0; depth < 4; depth++)
                sum += descend(depth, i + depth / 3);
    }
    return sum;
}

static unsigned nest(unsigned rounds)
{
    unsigned sum = 0;

    for (unsigned outer = 1; outer < 9; outer++) {
        unsigned sized[outer], carried = mix(sum, outer);

        memset(sized, (int)outer, sizeof sized);
        for (unsigned i = 0; i < rounds / 4; i++) {
            switch (i % 9) {
            case 1:
            case 4:
                continue;
            case 2:
                sized[i % outer] += carried;
                break;
            default:
                sum = mix(sum, sized[i % outer]);
            }
            if (sum == 12345)
                return carried;
        }
        sum += carried;
    }
    return sum;
}

static unsigned fibonacci(unsigned n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static unsigned recurse(unsigned rounds)
{
    unsigned sum = 0;

    for (unsigned i = 0; i < rounds / 1000; i++)
        sum += fibonacci(12 + i % 3);
    return sum;
}

static unsigned odd_step(unsigned left, unsigned value);

static __attribute__((noinline)) unsigned even_step(unsigned left, unsigned value)
{
    if (!left)
        return value;
    __attribute__((musttail)) return odd_step(left - 1, value * 3);
}

static __attribute__((noinline)) unsigned odd_step(unsigned left, unsigned value)
{
    __attribute__((musttail)) return even_step(left, value + left);
}

static unsigned chain(unsigned rounds)
{
    return even_step(rounds * 4, 1);
}

static unsigned pass_structs(unsigned rounds)
{
    Wide wide = {{1, 2, 3}};

    for (unsigned i = 0; i < rounds; i++)
        wide.cells[0] += turn(wide, i).cells[i % WIDE_CELLS] + wide.cells[1];
    return wide.cells[0];
}

static unsigned point(unsigned rounds)
{
    unsigned sum = 0;

    for (unsigned i = 0; i < rounds; i++) {
        Step *step = choose_step(i);

        sum = step(sum) + (step == double_it);
    }
    return sum;
}

static __attribute__((noinline)) const void *whence(void)
{
    return __builtin_return_address(0);
}

/* A gate between the two would make every call seem to come from one place. */
static unsigned look_back(unsigned rounds)
{
    unsigned apart = 0;

    for (unsigned i = 0; i < rounds; i++) {
        const void *first = whence();

        apart += whence() != first;
    }
    return apart;
}

static __attribute__((noinline)) unsigned with_named_label(unsigned value)
{
    __asm__ volatile("only_once: nop");
    return value % 5 ? fibonacci(value % 4) : value + 1;
}

static unsigned assemble(unsigned rounds)
{
    unsigned sum = 1;

    for (unsigned i = 0; i < rounds; i++) {
        __asm__ goto("test $1, %0\n jz %l1" : : "r"(i) : "cc" : even);
        sum = with_named_label(sum + i);
    even:;
    }
    return sum;
}

int main(int argc, char **argv)
{
    static Step *const volatile parts[] = {variadic, interpret, thread_directly, jump,
                                           nest,     recurse,   chain,           pass_structs,
                                           point,    look_back, assemble};
    unsigned rounds = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1000;

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        printf("%zu %u\n", i, parts[i](rounds));
    return 0;
}
