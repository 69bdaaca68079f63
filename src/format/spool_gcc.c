/* The counts of GCC's own instrumentation: what libgcov would have written, for all of an image's
 * objects. */
#include "base/path.h"
#include "format/gcc.h"
#include "format/gcc_shared.h"
#include "format/spool_shared.h"

#include <inttypes.h>

typedef struct {
    Spool *spool;
    Cursor *cursor;
    Profile *profile;
    uint64_t largest;
    bool name_shared;
} Reader;

static const char shared_name[] =
    "GCC gave two objects one .gcda, so only the first is counted; compile sources of the same "
    "name by separate commands, to different objects";

static bool read_sites(Spool *spool, Counters words, ValueSites *sites)
{
    sites->count = words.count / SPOOL_GCC_SITE_WORDS;
    sites->items = arena_alloc(&spool->arena, sites->count, sizeof(ValueSite));
    for (size_t i = 0; sites->items && i < sites->count; i++) {
        const uint64_t *executions = words.items + i * SPOOL_GCC_SITE_WORDS;
        const SpoolValue *values;
        size_t count =
            spool_site_values(spool, (uint64_t)(executions - spool->counters.items) + 1, &values);
        ValueCount *items = arena_alloc(&spool->arena, count, sizeof *items);

        for (size_t j = 0; items && j < count; j++)
            items[j] = (ValueCount){values[j].value, values[j].count};
        sites->items[i] = (ValueSite){.items = items, .count = count, .executions = *executions};
    }
    return arena_check(&spool->arena, spool->error);
}

static bool read_counters(Reader *reader, size_t tag, Function *function)
{
    size_t offset = reader->cursor->at;
    uint32_t count, first;
    Counters words;
    GcdaTag meaning = gcda_tag(tag);

    if (!cursor_u32(reader->cursor, "a number of counters", &count) ||
        !cursor_u32(reader->cursor, "the place of counters", &first) ||
        !spool_locate(reader->spool, offset, first * sizeof(uint64_t), count, &words.items))
        return false;
    words.count = count;
    if (meaning.holds_values)
        return read_sites(reader->spool, words, &function->sites[meaning.kind]);
    function->counters[meaning.kind] = words;
    for (size_t i = 0; meaning.kind == COUNTERS_FLOW && i < count; i++)
        reader->largest = words.items[i] > reader->largest ? words.items[i] : reader->largest;
    return true;
}

/* `index` is SIZE_MAX for a unit that is passed over. */
static bool read_function(Reader *reader, const Unit *unit, size_t index, uint32_t position)
{
    Cursor *cursor = reader->cursor;
    Function function = {.unit = index, .position = position};
    size_t offset = cursor->at, probe = 0;
    uint32_t present;

    if (!cursor_u32(cursor, "a function", &present))
        return false;
    if (!present)
        return true;
    if (!cursor_integer(cursor, 4, "a function's id", &function.id) ||
        !cursor_u32(cursor, "a line checksum", &function.line_checksum) ||
        !cursor_integer(cursor, 4, "a control-flow checksum", &function.hash))
        return false;
    for (size_t tag = 0; tag < GCDA_TAG_COUNT; tag++)
        if (unit->counter_tags >> tag & 1 && !read_counters(reader, tag, &function))
            return false;
    if (index == SIZE_MAX)
        return true;
    if (profile_next_version(reader->profile, index, function.id, &probe))
        return CURSOR_FAIL_AT(cursor, offset,
                              "wanted a new function, found the id %" PRIu64 " again", function.id);
    if (!gcc_has_checksum(unit->version))
        reader->profile->units.items[index].checksum ^= (uint32_t)function.id;
    return profile_add_function(reader->profile, &function, cursor->error) ||
           FAIL_IN(cursor->error, "at offset %zu", offset);
}

static bool read_name(Reader *reader, Unit *unit)
{
    Arena *arena = &reader->spool->arena;
    uint32_t length;
    Bytes path;

    if (!cursor_u32(reader->cursor, "the length of a path", &length) ||
        !cursor_bytes(reader->cursor, length, "a path", &path))
        return false;
    unit->counts_path = path_clean(arena, arena_text_n(arena, (const char *)path.data, path.size));
    unit->name = gcc_stock_name(arena, &unit->paths, unit->counts_path);
    return arena_check(arena, reader->cursor->error) &&
           ((text_ends_with(unit->name, GCDA_SUFFIX) &&
             !text_matches(unit->name, LIST("/*", "../*", "*/../*"))) ||
            CURSOR_FAIL(reader->cursor, "wanted the path of a .gcda, found %.200s",
                        unit->counts_path));
}

static bool read_unit(Reader *reader)
{
    Cursor *cursor = reader->cursor;
    Unit unit = {.runs = 1};
    size_t offset = cursor->at, index;

    if (!cursor_u32(cursor, "GCC's version", &unit.version) ||
        !gcc_check_version(cursor, unit.version) || !cursor_u32(cursor, "a stamp", &unit.stamp) ||
        !cursor_u32(cursor, "a checksum", &unit.checksum) ||
        !cursor_u32(cursor, "the kinds of counters", &unit.counter_tags) ||
        !cursor_u32(cursor, "a number of functions", &unit.record_count) ||
        !read_name(reader, &unit))
        return false;
    if (unit.counter_tags >> GCDA_TAG_COUNT)
        return CURSOR_FAIL_AT(cursor, offset, "wanted known kinds of counters, found 0x%" PRIx32,
                              unit.counter_tags);
    if (profile_find_unit(reader->profile, unit.name, &index)) {
        reader->name_shared = true;
        index = SIZE_MAX;
    } else if (!profile_add_unit(reader->profile, &unit, &index, cursor->error)) {
        return false;
    }
    for (uint32_t position = 0; position < unit.record_count; position++)
        if (!read_function(reader, &unit, index, position))
            return false;
    return true;
}

bool spool_read_objects(Spool *spool, Profile *profile)
{
    Reader reader = {.spool = spool, .cursor = &spool->description, .profile = profile};

    profile->kind = PROFILE_GCC;
    do
        if (!read_unit(&reader))
            return false;
    while (cursor_left(reader.cursor));
    for (size_t i = 0; i < profile->units.count; i++)
        profile->units.items[i].sum_max = reader.largest;
    if (reader.name_shared)
        notices_add(&profile->arena, &profile->notices, (Notice){shared_name, NULL, 1});
    return true;
}
