#include "profile/traces.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t digest, copies;
    Trace trace;
} Kept;

static int compare_kept(const Kept *a, const Kept *b)
{
    if (a->digest != b->digest)
        return COMPARE(a->digest, b->digest);
    if (a->trace.weight != b->trace.weight)
        return COMPARE(a->trace.weight, b->trace.weight);
    return bytes_compare((Bytes){(const uint8_t *)a->trace.ids.items, 8 * a->trace.ids.count},
                         (Bytes){(const uint8_t *)b->trace.ids.items, 8 * b->trace.ids.count});
}

static bool keep(TraceSample *sample, Kept candidate)
{
    Kept *kept = BUFFER_ITEMS(&sample->kept, Kept);
    size_t count = BUFFER_COUNT(&sample->kept, Kept), place = count;

    while (place && compare_kept(&candidate, &kept[place - 1]) < 0)
        place--;
    if (place && compare_kept(&candidate, &kept[place - 1]) == 0) {
        kept[place - 1].copies += candidate.copies;
        return true;
    }
    sample->cut |= count == TRACES_KEPT;
    if (place == TRACES_KEPT)
        return true;

    uint64_t *ids = malloc(8 * candidate.trace.ids.count);
    if (!ids || (count < TRACES_KEPT && !BUFFER_ADD(&sample->kept, Kept))) {
        free(ids);
        return false;
    }
    kept = BUFFER_ITEMS(&sample->kept, Kept);
    if (count == TRACES_KEPT)
        free(kept[--count].trace.ids.items);
    memmove(&kept[place + 1], &kept[place], (count - place) * sizeof *kept);
    candidate.trace.ids.items =
        memcpy(ids, candidate.trace.ids.items, 8 * candidate.trace.ids.count);
    kept[place] = candidate;
    return true;
}

bool traces_add(TraceSample *sample, Trace trace)
{
    uint64_t digest = trace.weight;

    for (size_t i = 0; i < trace.ids.count; i++)
        digest = table_mix(digest, trace.ids.items[i]);
    return !trace.ids.count || keep(sample, (Kept){table_mix(digest, 0), 1, trace});
}

bool traces_absorb(TraceSample *sample, const TraceSample *other)
{
    sample->seen = count_add(sample->seen, other->seen);
    sample->cut |= other->cut;
    for (size_t i = 0; i < BUFFER_COUNT(&other->kept, Kept); i++)
        if (!keep(sample, BUFFER_ITEMS(&other->kept, Kept)[i]))
            return false;
    return true;
}

bool traces_copy_to(const TraceSample *sample, Profile *profile)
{
    const Kept *kept = BUFFER_ITEMS(&sample->kept, Kept);
    size_t count = BUFFER_COUNT(&sample->kept, Kept);
    uint64_t copies = 0;

    for (size_t i = 0; i < count; i++)
        copies += kept[i].copies;
    for (size_t i = 0; i < count; i++) {
        Trace trace = kept[i].trace;
        /* When there are too many, equal traces become one with their joint weight. */
        uint64_t repeats = copies <= TRACES_KEPT ? kept[i].copies : 1;

        if (repeats < kept[i].copies &&
            __builtin_mul_overflow(trace.weight, kept[i].copies, &trace.weight))
            trace.weight = COUNT_MAX;
        trace.ids.items = arena_copy(&profile->arena, trace.ids.items, trace.ids.count, 8);
        while (repeats--) {
            Trace *added = ARRAY_ADD(&profile->arena, &profile->traces);

            if (!added)
                return false;
            *added = trace;
        }
    }
    profile->traces_seen = sample->seen;
    return !profile->arena.exhausted;
}

void traces_free(TraceSample *sample)
{
    for (size_t i = 0; i < BUFFER_COUNT(&sample->kept, Kept); i++)
        free(BUFFER_ITEMS(&sample->kept, Kept)[i].trace.ids.items);
    buffer_free(&sample->kept);
    *sample = (TraceSample){0};
}
