/* GCC's notes for one object: each function's id, checksums, name and place, then its blocks,
 * arcs and lines. Arcs outside the spanning tree are the ones with counters. */
#include "format/gcc.h"
#include "format/gcc_shared.h"

enum { TAG_ARCS = 0x01430000, ARC_ON_TREE = 1 };

static const char magic[4] = "oncg";

static bool read_string(Cursor *cursor, ProgramMap *map, const char *what, const char **text)
{
    uint32_t length;
    Bytes bytes;

    if (!cursor_u32(cursor, what, &length) ||
        !cursor_bytes(cursor, length * gcc_length_unit(map->version), what, &bytes))
        return false;
    *text = arena_text_n(&map->arena, (const char *)bytes.data, bytes.size);
    return arena_check(&map->arena, cursor->error);
}

static bool read_function(Cursor *data, ProgramMap *map)
{
    MappedFunction *function = ARRAY_ADD(&map->arena, &map->functions);

    if (!function)
        return FAIL_MEMORY(data->error);
    return cursor_integer(data, 4, "a function's id", &function->id) &&
           cursor_u32(data, "a line checksum", &function->line_checksum) &&
           cursor_integer(data, 4, "a control-flow checksum", &function->hash) &&
           read_string(data, map, "a function's name", &function->name) &&
           cursor_skip(data, 4, "a flag") && read_string(data, map, "a file name", &function->file);
}

static bool read_arcs(Cursor *data, ProgramMap *map)
{
    if (!map->functions.count)
        return CURSOR_FAIL(data, "wanted a function, found arcs");
    if (!cursor_skip(data, 4, "a block number"))
        return false;
    while (cursor_left(data)) {
        uint32_t flags;

        if (!cursor_skip(data, 4, "a block number") || !cursor_u32(data, "an arc's flags", &flags))
            return false;
        map->functions.items[map->functions.count - 1].counter_count += !(flags & ARC_ON_TREE);
    }
    return true;
}

bool gcno_read(Bytes bytes, ProgramMap *map, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    const char *directory;
    GccHeader header;

    if (!gcc_read_header(&cursor, magic, &header))
        return false;
    map->version = header.version;
    map->stamp = header.stamp;
    if (!read_string(&cursor, map, "the working folder", &directory) ||
        !cursor_skip(&cursor, 4, "a flag"))
        return false;
    while (cursor_left(&cursor)) {
        GccRecord record;

        if (!gcc_read_record(&cursor, header.version, &record) ||
            (record.tag == GCC_TAG_FUNCTION && !read_function(&record.data, map)) ||
            (record.tag == TAG_ARCS && !read_arcs(&record.data, map)))
            return false;
    }
    return true;
}

bool gcno_read_stamp(Bytes bytes, uint32_t *stamp, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    GccHeader header;
    bool ok = gcc_read_header(&cursor, magic, &header);

    *stamp = header.stamp;
    return ok;
}
