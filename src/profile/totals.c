#include "profile/totals.h"

#include <string.h>

enum { BILLION = 1000000000 };

/* A count times a fraction has 94 bits, which leaves room for 2^34 inputs. */
__extension__ typedef unsigned __int128 Wide;

bool weight_of(double factor, Weight *weight, Error *error)
{
    if (!(factor >= 0.5 / BILLION && factor <= 1e15))
        return FAIL_USAGE(error, "wanted a weight from 0.000000001 to 1e15, found %g", factor);

    uint64_t whole = (uint64_t)factor;
    uint64_t billionths = (uint64_t)((factor - (double)whole) * BILLION + 0.5);
    *weight = (Weight){whole + billionths / BILLION, billionths % BILLION};
    return true;
}

static uint64_t saturate(Wide count)
{
    return count > COUNT_MAX ? COUNT_MAX : (uint64_t)count;
}

static uint64_t round_total(uint64_t whole, Wide billionths)
{
    uint64_t total = saturate(whole + (billionths + BILLION / 2) / BILLION);

    return total ? total : billionths > 0;
}

uint64_t weight_apply(Weight weight, uint64_t count)
{
    return round_total(saturate((Wide)count * weight.whole), (Wide)count * weight.billionths);
}

size_t totals_count(const Totals *totals)
{
    return BUFFER_COUNT(&totals->wholes, uint64_t);
}

static bool resize(Buffer *buffer, size_t size)
{
    if (size > buffer->size)
        buffer_zeros(buffer, size - buffer->size);
    else
        buffer->size = size;
    return !buffer->exhausted;
}

bool totals_resize(Totals *totals, size_t count)
{
    return resize(&totals->wholes, count * sizeof(uint64_t)) &&
           (!totals->billionths.data || resize(&totals->billionths, count * sizeof(Wide)));
}

bool totals_allow_fractions(Totals *totals)
{
    return buffer_extend(&totals->billionths, 0) && totals_resize(totals, totals_count(totals));
}

/* Runs of one binary come down to this loop. Real counts are far below 2^63, so it adds blocks
 * with no test that would keep the compiler from using vectors, and saturates only where one of
 * the top bits shows the need. */
static void add_unweighted(uint64_t *restrict totals, const uint64_t *restrict counts, size_t count)
{
    enum { BLOCK = 16 };
    size_t done = 0;

    for (; done + BLOCK <= count; done += BLOCK) {
        uint64_t bits = 0;

        for (size_t i = 0; i < BLOCK; i++)
            bits |= totals[done + i] | counts[done + i];
        if (bits >> 62)
            break;
        for (size_t i = 0; i < BLOCK; i++)
            totals[done + i] += counts[done + i];
    }
    for (; done < count; done++)
        totals[done] = saturate((Wide)totals[done] + counts[done]);
}

void totals_add(Totals *totals, size_t first, const uint64_t *counters, size_t count,
                CounterKind kind, Weight weight)
{
    uint64_t *wholes = BUFFER_ITEMS(&totals->wholes, uint64_t) + first;

    if (!counters_add_up(kind)) {
        for (size_t i = 0; i < count; i++)
            wholes[i] = counter_combine(kind, wholes[i], counters[i]);
        return;
    }
    if (weight.whole == 1)
        add_unweighted(wholes, counters, count);
    for (size_t i = 0; weight.whole > 1 && i < count; i++)
        wholes[i] = saturate(wholes[i] + (Wide)counters[i] * weight.whole);
    for (size_t i = 0; weight.billionths && i < count; i++)
        BUFFER_ITEMS(&totals->billionths, Wide)[first + i] += (Wide)counters[i] * weight.billionths;
}

void totals_keep_larger(Totals *totals, size_t first, const uint64_t *counters, size_t count)
{
    uint64_t *wholes = BUFFER_ITEMS(&totals->wholes, uint64_t) + first;

    for (size_t i = 0; i < count; i++)
        wholes[i] = counters[i] > wholes[i] ? counters[i] : wholes[i];
}

void totals_absorb(Totals *totals, size_t first, const Totals *other, size_t other_first,
                   size_t count, CounterKind kind)
{
    totals_add(totals, first, BUFFER_ITEMS(&other->wholes, uint64_t) + other_first, count, kind,
               WEIGHT_ONE);

    Wide *ours = BUFFER_ITEMS(&totals->billionths, Wide);
    const Wide *theirs = BUFFER_ITEMS(&other->billionths, Wide);
    for (size_t i = 0; theirs && i < count; i++)
        ours[first + i] += theirs[other_first + i];
}

bool totals_need_rounding(const Totals *totals)
{
    for (size_t i = 0; i < BUFFER_COUNT(&totals->billionths, Wide); i++)
        if (BUFFER_ITEMS(&totals->billionths, Wide)[i] % BILLION)
            return true;
    return false;
}

uint64_t *totals_round(Totals *totals, Arena *arena)
{
    uint64_t *wholes = BUFFER_ITEMS(&totals->wholes, uint64_t);
    const Wide *billionths = BUFFER_ITEMS(&totals->billionths, Wide);

    for (size_t i = 0; i < BUFFER_COUNT(&totals->billionths, Wide); i++)
        if (billionths[i])
            wholes[i] = round_total(wholes[i], billionths[i]);
    buffer_free(&totals->billionths);

    Bytes rounded = buffer_into_bytes(&totals->wholes, arena);
    return arena->exhausted ? NULL : (uint64_t *)rounded.data;
}

void totals_free(Totals *totals)
{
    buffer_free(&totals->wholes);
    buffer_free(&totals->billionths);
}
