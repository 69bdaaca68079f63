/* GCC's notes for one object: each function's id, checksums, name and place, then its blocks,
 * arcs and lines. Arcs outside the spanning tree are the ones with counters.
 *
 * To the notes that it stores, Hone adds a record for each function whose source it could read: the
 * map's version, the function's index, and its blocks as in llvm_map.h. */
#include "format/gcc.h"
#include "format/gcc_shared.h"
#include "format/llvm_map.h"

#include <inttypes.h>

enum { TAG_BLOCKS = 0x01410000, TAG_ARCS = 0x01430000, TAG_LINES = 0x01450000 };
enum { TAG_HONE_BLOCKS = 0x7f480000 };
enum { ARC_ON_TREE = 1, ARC_FAKE = 2 };

static const char magic[4] = "oncg";

bool gcno_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, magic, sizeof magic);
}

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
           cursor_skip(data, 4, "a flag") &&
           read_string(data, map, "a file name", &function->file) &&
           cursor_u32(data, "a line", &function->line) && cursor_skip(data, 4, "a column") &&
           cursor_u32(data, "a line", &function->last_line);
}

static bool read_block(Cursor *data, const MappedFunction *function, uint32_t *block)
{
    if (!cursor_u32(data, "a block number", block))
        return false;
    return *block < function->block_count ||
           CURSOR_FAIL_AT(data, data->at - 4,
                          "wanted one of %" PRIu32 " blocks, found block %" PRIu32,
                          function->block_count, *block);
}

static bool read_arcs(Cursor *data, ProgramMap *map, MappedFunction *function)
{
    uint32_t from, to, flags;

    if (!read_block(data, function, &from))
        return false;
    while (cursor_left(data)) {
        if (!read_block(data, function, &to) || !cursor_u32(data, "an arc's flags", &flags))
            return false;

        MappedEdge *edge = ARRAY_ADD(&map->arena, &function->edges);
        if (!edge)
            return FAIL_MEMORY(data->error);
        *edge = (MappedEdge){from, to, !(flags & ARC_ON_TREE), flags & ARC_FAKE};
        function->counter_count += edge->counted;
    }
    return true;
}

/* A line number of 0 announces a file name. */
static bool read_lines(Cursor *data, ProgramMap *map, MappedFunction *function)
{
    const char *file = function->file;
    uint32_t block, number;

    if (!read_block(data, function, &block))
        return false;
    while (cursor_left(data)) {
        if (!cursor_u32(data, "a line", &number) ||
            (!number && !read_string(data, map, "a file name", &file)))
            return false;
        if (!number)
            continue;

        MappedLine *line = ARRAY_ADD(&map->arena, &function->lines);
        if (!line)
            return FAIL_MEMORY(data->error);
        *line = (MappedLine){block, number, file};
    }
    return true;
}

static bool read_fingerprints(Cursor *data, ProgramMap *map, size_t first)
{
    uint64_t version, index;

    if (!llvm_map_read_version(data, &version) || !cursor_uleb128(data, "a function", &index))
        return false;
    if (index >= map->functions.count - first)
        return CURSOR_FAIL(data, "wanted one of %zu functions, found number %" PRIu64,
                           map->functions.count - first, index);
    return llvm_map_read_blocks(data, &map->arena, version, &map->functions.items[first + index]);
}

void gcno_write_fingerprints(const ProgramMap *map, Buffer *out)
{
    for (size_t i = 0; i < map->functions.count; i++) {
        if (!map->functions.items[i].blocks.count)
            continue;
        buffer_integer(out, TAG_HONE_BLOCKS, 4);
        buffer_zeros(out, 4);

        size_t start = out->size;
        buffer_uleb128(out, LLVM_MAP_VERSION);
        buffer_uleb128(out, i);
        llvm_map_write_blocks(&map->functions.items[i], out);
        buffer_zeros(out, -(out->size - start) % 4);
        buffer_patch(out, start - 4, (out->size - start) / gcc_length_unit(map->version), 4);
    }
}

/* `first` is the first of the map's functions that is of these notes. */
static bool read_record(GccRecord *record, ProgramMap *map, size_t first)
{
    Cursor *data = &record->data;

    if (record->tag == TAG_HONE_BLOCKS)
        return read_fingerprints(data, map, first);
    if (record->tag == GCC_TAG_FUNCTION)
        return read_function(data, map);
    if (record->tag != TAG_BLOCKS && record->tag != TAG_ARCS && record->tag != TAG_LINES)
        return true;
    if (map->functions.count == first)
        return CURSOR_FAIL(data, "wanted a function, found the tag 0x%08" PRIx32, record->tag);

    MappedFunction *function = &map->functions.items[map->functions.count - 1];
    if (record->tag == TAG_ARCS)
        return read_arcs(data, map, function);
    if (record->tag == TAG_LINES)
        return read_lines(data, map, function);
    if (function->block_count)
        return CURSOR_FAIL(data, "wanted arcs or lines, found a second number of blocks");
    return cursor_u32(data, "a number of blocks", &function->block_count);
}

bool gcno_read(Bytes bytes, ProgramMap *map, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    size_t first = map->functions.count;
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

        if (!gcc_read_record(&cursor, header.version, &record) || !read_record(&record, map, first))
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
