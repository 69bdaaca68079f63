#include "analysis/sketch.h"

#include "base/cursor.h"

#include <math.h>
#include <stdlib.h>

enum { SKETCH_VERSION = 1, KEPT = 256, ROOM = 2 * KEPT };

static float priority_of(const SketchEntry *entry)
{
    return entry->count * (0x1p32F / ((float)entry->key + 1));
}

static int compare_highest_first(const void *left, const void *right)
{
    float a = priority_of(left), b = priority_of(right);

    return a != b ? COMPARE(b, a)
                  : COMPARE(((const SketchEntry *)left)->key, ((const SketchEntry *)right)->key);
}

static int compare_keys(const void *left, const void *right)
{
    return COMPARE(((const SketchEntry *)left)->key, ((const SketchEntry *)right)->key);
}

static void trim(Sketch *sketch)
{
    if (sketch->count <= KEPT)
        return;
    qsort(sketch->entries, sketch->count, sizeof(SketchEntry), compare_highest_first);
    sketch->threshold = priority_of(&sketch->entries[KEPT]);
    sketch->count = KEPT;
}

static void offer(Sketch *sketch, SketchEntry entry)
{
    if (priority_of(&entry) > sketch->threshold)
        sketch->entries[sketch->count++] = entry;
    if (sketch->count == ROOM)
        trim(sketch);
}

static Sketch finished(Arena *arena, Sketch *draft)
{
    trim(draft);
    qsort(draft->entries, draft->count, sizeof(SketchEntry), compare_keys);

    SketchEntry *entries = arena_copy(arena, draft->entries, draft->count, sizeof *entries);
    return (Sketch){entries, entries ? draft->count : 0, draft->total, draft->threshold};
}

Sketch sketch_of_profile(Arena *arena, const Profile *profile)
{
    SketchEntry room[ROOM];
    Sketch draft = {.entries = room, .total = (float)profile_weight(profile)};

    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        const Counters *flow = &function->counters[COUNTERS_FLOW];
        uint64_t identity = table_mix(table_mix(function->id, function->hash), function->unit);

        for (size_t j = function_is_marked(function) ? flow->count : 0; j < flow->count; j++)
            if (flow->items[j])
                offer(&draft,
                      (SketchEntry){(uint32_t)(table_mix(table_mix(identity + j, 0), 0) >> 32),
                                    (float)flow->items[j]});
    }
    return finished(arena, &draft);
}

Sketch sketch_join(Arena *arena, const Sketch *a, const Sketch *b)
{
    SketchEntry room[ROOM];
    Sketch draft = {room, 0, a->total + b->total, fmaxf(a->threshold, b->threshold)};

    for (size_t i = 0; i < a->count + b->count; i++)
        offer(&draft, i < a->count ? a->entries[i] : b->entries[i - a->count]);
    return finished(arena, &draft);
}

static void write_real(Buffer *out, float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    buffer_integer(out, bits, sizeof bits);
}

Bytes sketch_encode(Arena *arena, const Sketch *sketch)
{
    Buffer out = {0};

    buffer_integer(&out, SKETCH_VERSION, 4);
    write_real(&out, sketch->total);
    write_real(&out, sketch->threshold);
    for (size_t i = 0; i < sketch->count; i++) {
        buffer_integer(&out, sketch->entries[i].key, 4);
        write_real(&out, sketch->entries[i].count);
    }
    return buffer_into_bytes(&out, arena);
}

static bool read_real(Cursor *cursor, float *value)
{
    uint32_t bits;

    if (!cursor_u32(cursor, "a count", &bits))
        return false;
    memcpy(value, &bits, sizeof bits);
    return isfinite(*value) && *value >= 0;
}

bool sketch_decode(Arena *arena, Bytes bytes, Sketch *sketch)
{
    Error ignored;
    Cursor cursor = cursor_over(bytes, &ignored);
    uint32_t version;
    bool ok = cursor_u32(&cursor, "the version", &version) && version == SKETCH_VERSION &&
              read_real(&cursor, &sketch->total) && read_real(&cursor, &sketch->threshold);

    sketch->count = cursor_left(&cursor) / 8;
    sketch->entries = arena_alloc(arena, sketch->count, sizeof(SketchEntry));
    for (size_t i = 0; ok && sketch->entries && i < sketch->count; i++)
        ok = cursor_u32(&cursor, "a key", &sketch->entries[i].key) &&
             read_real(&cursor, &sketch->entries[i].count);
    return ok && sketch->entries;
}

static double chance_of(const Sketch *sketch, const SketchEntry *entry)
{
    return entry->count < sketch->threshold ? entry->count / sketch->threshold : 1;
}

/* Each term is divided by its chance of being seen. The overlap is taken against the sketches' own
 * estimates of 1, which err with it, so that equal profiles are at 0 exactly. */
double sketch_distance(const Sketch *a, const Sketch *b)
{
    double overlap = 0, wholes = 0;

    if (!a->count || !b->count)
        return a->count || b->count ? 2 : 0;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        const SketchEntry *x = i < a->count ? &a->entries[i] : NULL;
        const SketchEntry *y = j < b->count ? &b->entries[j] : NULL;
        bool in_a = x && (!y || x->key <= y->key), in_b = y && (!x || y->key <= x->key);
        double p = in_a ? x->count / a->total : 0, q = in_b ? y->count / b->total : 0;
        double chances[] = {in_a ? chance_of(a, x) : 1, in_b ? chance_of(b, y) : 1};

        wholes += p / chances[0] + q / chances[1];
        overlap += (p < q ? p : q) / (chances[0] < chances[1] ? chances[0] : chances[1]);
        i += in_a;
        j += in_b;
    }
    return fmax(0, 2 - 4 * overlap / wholes);
}
