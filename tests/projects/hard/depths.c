/* Chains of tail calls, and deep recursion. Prints each one's result, and the stack that it took.
 */
#include "depths.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 20000, PAINT = 0x5a };

Handler *volatile next;
volatile int noise;
static unsigned char code[256];

long read_byte(Reader *reader)
{
    PAD(1), PAD(2), PAD(3), PAD(4), PAD(5), PAD(6);
    ++*reader->bytes;
    return *reader->at++;
}

static long borrow(long left, long value)
{
    long bytes = 0;
    Reader reader = {code + (value & 127), &bytes};

    if (!left)
        return value;
    value += read_byte(&reader);
    return next(left - 1, value + bytes);
}

long read_number(Reader *reader)
{
    long number = 0, byte;

    PAD(1), PAD(2), PAD(3);
    do
        number += byte = *reader->at++, ++*reader->bytes, PAD(4);
    while (byte & 128);
    return number;
}

static long borrow_in_loop(long left, long value)
{
    long bytes = 0;
    Reader reader = {code + (value & 127), &bytes};

    if (!left)
        return value;
    value += read_number(&reader);
    return next(left - 1, value + bytes);
}

long go_on(long left, const long *value)
{
    PAD(1), PAD(2), PAD(3), PAD(4), PAD(5), PAD(6);
    return next(left - 1, *value);
}

static long end_in_helper(long left, long value)
{
    value += left;
    return left ? go_on(left, &value) : value;
}

static long branch(long left, long value)
{
    switch (left ? value & 3 : 4) {
    case 0:
        return next(left - 1, value + 5);
    case 1:
        noise = 1;
        return value & 8                ? next(left - 1, value + 1)
               : far_pong(0, value) + 1 ? next(left - 1, 2)
                                        : 0;
    case 2:
    case 3:
        if (noise > 5)
            return 0;
        return next(left - 1, value + 7);
    default:
        return value;
    }
}

long pong(long left, long value);

long ping(long left, long value)
{
    PAD(1), PAD(2), PAD(3), PAD(4);
    return left ? value + pong(left - 1, value ^ left) : 0;
}

long pong(long left, long value)
{
    PAD(1), PAD(2), PAD(3), PAD(4);
    return ping(left, value + 1);
}

long far_ping(long left, long value)
{
    return left ? far_pong(left - 1, value & 1023) : value;
}

typedef long Wide(long, long, long, long, long, long, long, long);
static Wide *volatile next_wide;

static long wide(long unused, long left, long a, long b, long c, long d, long e, long f)
{
    (void)unused;
    return left ? next_wide(0, left - 1, b, c, d, a + 1, e, f) : a + b + c + d + e + f;
}

static long many_arguments(long left, long value)
{
    next_wide = wide;
    return next_wide(0, left, value, 2, 3, 4, 5, 6);
}

static long borrow_far(long left, long value)
{
    long bytes = 0;
    Reader reader = {code + (value & 127), &bytes};

    if (!left)
        return value;
    value += far_byte(&reader);
    value += far_number(&reader);
    return next(left - 1, value + bytes);
}

long inner(long left, long value)
{
    PAD(1), PAD(2), PAD(3), PAD(4);

    long result = next(left - 1, value);
    return result & 1 ? result / 3 : result + 7;
}

long middle(long left, long value)
{
    PAD(1), PAD(2);

    long result = inner(left, value + 1);
    return result & 4 ? result / 5 : result + noise;
}

static long descend(long left, long value)
{
    return left ? middle(left, value) ^ 9 : value;
}

long far_descend(long left, long value)
{
    return left ? far_step(left - 1, value + 1) ^ noise : value;
}

typedef struct {
    long parts[4];
} Large;

static Large (*volatile next_large)(long);

static Large large(long left)
{
    volatile long room[20];
    Large result = left ? next_large(left - 1) : (Large){{0}};

    room[left % 20] = left;
    result.parts[left & 3] += room[left % 20];
    return result;
}

static long return_in_memory(long left, long value)
{
    next_large = large;
    return next_large(left).parts[value];
}

static unsigned char stack[STEPS * 512] __attribute__((aligned(4096)));
static unsigned char *top;
static long result;

static void *start(void *unused)
{
    top = __builtin_frame_address(0);
    result = next(STEPS, 1);
    return unused;
}

static void measure(const char *name, Handler *handler)
{
    pthread_attr_t attributes;
    pthread_t thread;
    size_t untouched = 0;

    next = handler;
    noise = 0;
    memset(stack, PAINT, sizeof stack);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    pthread_create(&thread, &attributes, start, NULL);
    pthread_join(thread, NULL);
    while (!memcmp(stack + untouched, (unsigned char[]){PAINT, PAINT, PAINT, PAINT}, 4))
        untouched += 4;
    printf("%s %ld %td\n", name, result, top - (stack + untouched));
}

#define MEASURE(handler) measure(#handler, handler)

int main(void)
{
    for (unsigned i = 0; i < sizeof code; i++)
        code[i] = (unsigned char)(i % 5 ? i * 37 : 1);
    MEASURE(borrow);
    MEASURE(borrow_in_loop);
    MEASURE(end_in_helper);
    MEASURE(branch);
    MEASURE(ping);
    MEASURE(far_ping);
    MEASURE(many_arguments);
    MEASURE(borrow_far);
    MEASURE(descend);
    MEASURE(far_descend);
    MEASURE(return_in_memory);
}
