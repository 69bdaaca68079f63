#include "format/llvm_map.h"

#include "abi/notes.h"
#include "base/digest.h"
#include "base/text.h"
#include "format/llvm_shared.h"

#include <inttypes.h>

/* Real maps unpack to three or four times their size. */
enum { SPARE_BYTES = 1 << 20, MOST_GROWTH = 100 };

enum { FIRST_WITH_SELECTORS = 3, FIRST_WITH_OWNERS = 4, FIRST_WITH_SOURCES = 4 };

static bool read_below(Cursor *cursor, uint64_t limit, const char *what, uint32_t *value)
{
    size_t start = cursor->at;
    uint64_t wide;

    if (!cursor_uleb128(cursor, what, &wide))
        return false;
    if (wide >= limit || wide > UINT32_MAX)
        return CURSOR_FAIL_AT(cursor, start, "wanted %s below %" PRIu64 ", found %" PRIu64, what,
                              limit, wide);
    *value = (uint32_t)wide;
    return true;
}

/* Each item takes at least a byte. */
static bool read_count(Cursor *cursor, const char *what, uint32_t *count)
{
    return read_below(cursor, cursor_left(cursor), what, count);
}

static bool allocate(Cursor *cursor, Arena *arena, void *items_address, size_t *count,
                     size_t number, size_t size)
{
    void *items = arena_alloc(arena, number, size);

    memcpy(items_address, &items, sizeof items);
    *count = items ? number : 0;
    return items || FAIL_MEMORY(cursor->error);
}

/* Gives an ARRAY that many zeroed items. */
#define ALLOCATE(cursor, arena, array, number)                                                     \
    allocate(cursor, arena, &(array)->items, &(array)->count, number, sizeof *(array)->items)

static bool read_text(Cursor *cursor, Arena *arena, const char *what, const char **text)
{
    uint64_t length;
    Bytes bytes;

    if (!cursor_uleb128(cursor, what, &length) || !cursor_bytes(cursor, length, what, &bytes))
        return false;
    if (memchr(bytes.data, 0, bytes.size))
        return CURSOR_FAIL_AT(cursor, cursor->at - length, "wanted %s, found a zero byte", what);
    *text = arena_text_n(arena, (const char *)bytes.data, bytes.size);
    return arena_check(arena, cursor->error);
}

static bool read_blocks(Cursor *cursor, Arena *arena, const MappedFunction *function,
                        BlockList *blocks)
{
    uint32_t count;

    if (!read_count(cursor, "a number of blocks", &count) ||
        !ALLOCATE(cursor, arena, blocks, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_below(cursor, function->block_count, "a block", &blocks->items[i]))
            return false;
    return true;
}

static bool read_edges(Cursor *cursor, Arena *arena, MappedFunction *function)
{
    uint32_t count, target;
    size_t counted = 0;

    if (!read_count(cursor, "a number of blocks", &function->block_count) ||
        !read_count(cursor, "a number of edges", &count) ||
        !ALLOCATE(cursor, arena, &function->edges, count))
        return false;
    if (function->block_count <= BLOCK_FIRST || function->block_count - BLOCK_FIRST > count)
        return CURSOR_FAIL(cursor,
                           "wanted blocks with an edge from each, found %" PRIu32
                           " blocks and %" PRIu32 " edges",
                           function->block_count, count);
    for (size_t i = 0; i < count; i++) {
        MappedEdge *edge = &function->edges.items[i];

        if (!read_below(cursor, function->block_count, "a block", &edge->from) ||
            !read_below(cursor, 2 * (uint64_t)function->block_count, "an edge's end", &target))
            return false;
        edge->to = target / 2;
        edge->counted = target % 2;
        counted += edge->counted;
    }
    return counted <= function->counter_count ||
           CURSOR_FAIL(cursor, "wanted at most %zu counted edges, found %zu",
                       function->counter_count, counted);
}

static bool read_earlier(Cursor *cursor, Arena *arena, MappedFunction *function)
{
    uint32_t left, count;

    if (!read_below(cursor, UINT8_MAX, "a reason", &left) ||
        !cursor_uleb128(cursor, "an earlier weight", &function->earlier_weight) ||
        !read_count(cursor, "a number of earlier counts", &count) ||
        !ALLOCATE(cursor, arena, &function->earlier, count))
        return false;
    function->left = (LeftReason)left;
    if (count && count != function->counter_count)
        return CURSOR_FAIL(cursor, "wanted %zu earlier counts, found %" PRIu32,
                           function->counter_count, count);
    for (size_t i = 0; i < count; i++)
        if (!cursor_uleb128(cursor, "an earlier count", &function->earlier.items[i]))
            return false;
    return true;
}

bool llvm_map_read_nameless_record(Cursor *cursor, Arena *arena, MappedFunction *function)
{
    uint32_t traits, counters;

    *function = (MappedFunction){.by_llvm = true};
    if (!cursor_uleb128(cursor, "a function's hash", &function->hash) ||
        !read_below(cursor, TRAIT_BYTE_COVERAGE, "traits", &traits) ||
        !read_below(cursor, LLVM_MOST_COUNTERS, "a number of counters", &counters))
        return false;
    if (!counters)
        return CURSOR_FAIL(cursor, "wanted a function with a counter, found none");
    function->traits = traits;
    function->counter_count = counters;
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++)
        if (!read_below(cursor, LLVM_MOST_COUNTERS, "a number of value sites",
                        &function->site_counts[kind]))
            return false;
    return read_edges(cursor, arena, function) &&
           read_blocks(cursor, arena, function, &function->switches) &&
           read_earlier(cursor, arena, function);
}

bool llvm_map_read_record(Cursor *cursor, Arena *arena, MappedFunction *function)
{
    const char *name;

    if (!read_text(cursor, arena, "a function's name", &name))
        return false;
    if (!*name)
        return CURSOR_FAIL(cursor, "wanted a function with a name, found none");
    if (!llvm_map_read_nameless_record(cursor, arena, function))
        return false;
    function->name = name;
    function->id = digest_name(name);
    return true;
}

static bool read_anchors(Cursor *cursor, Arena *arena, MappedFunction *function, MappedBlock *block)
{
    block->first_anchor = (uint32_t)function->anchors.count;
    if (!read_below(cursor, UINT64_MAX, "a block's hints", &block->hints) ||
        !read_below(cursor, cursor_left(cursor) + 1, "a number of anchors", &block->anchor_count))
        return false;
    for (size_t i = 0; i < block->anchor_count; i++) {
        uint32_t *anchor = ARRAY_ADD(arena, &function->anchors);

        if (!anchor)
            return FAIL_MEMORY(cursor->error);
        if (!cursor_u32(cursor, "an anchor", anchor))
            return false;
    }
    return true;
}

bool llvm_map_read_blocks(Cursor *cursor, Arena *arena, uint64_t version, MappedFunction *function)
{
    if (function->block_count > cursor_left(cursor))
        return CURSOR_FAIL(cursor, "wanted %" PRIu32 " blocks, found the end",
                           function->block_count);
    if (!ALLOCATE(cursor, arena, &function->blocks, function->block_count))
        return false;
    for (size_t i = 0; i < function->block_count; i++) {
        MappedBlock *block = &function->blocks.items[i];

        if (!read_below(cursor, UINT64_MAX, "a block's size", &block->size) ||
            !read_below(cursor, UINT64_MAX, "a fingerprint", &block->fingerprint) ||
            (version > 1 && !read_anchors(cursor, arena, function, block)))
            return false;
    }
    return true;
}

bool llvm_map_read_version(Cursor *cursor, uint64_t *version)
{
    size_t start = cursor->at;

    if (!cursor_uleb128(cursor, "a map's version", version))
        return false;
    return (*version && *version <= LLVM_MAP_VERSION) ||
           CURSOR_FAIL_AT(cursor, start,
                          "the program map has version %" PRIu64
                          ", and this Hone reads up to %d; upgrade Hone",
                          *version, LLVM_MAP_VERSION);
}

typedef struct {
    Cursor cursor;
    uint64_t version;
    Arena *arena;
    Words texts;
} Piece;

static bool read_text_index(Piece *piece, const char **text)
{
    uint32_t index;

    if (!read_below(&piece->cursor, piece->texts.count, "a text's index", &index))
        return false;
    *text = piece->texts.items[index];
    return true;
}

static bool read_line(Piece *piece, const MappedFunction *function, MappedLine *line)
{
    return read_below(&piece->cursor, function->block_count, "a block", &line->block) &&
           read_text_index(piece, &line->file) &&
           read_below(&piece->cursor, UINT64_MAX, "a line", &line->line);
}

static bool read_sites(Piece *piece, MappedFunction *function)
{
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++) {
        for (size_t i = 0; i < function->site_counts[kind]; i++) {
            MappedSite *site = ARRAY_ADD(piece->arena, &function->sites);

            if (!site)
                return FAIL_MEMORY(piece->cursor.error);
            site->kind = (ValueKind)kind;
            site->selector = "";
            if (!read_line(piece, function, &site->place) ||
                !read_text_index(piece, &site->signature))
                return false;
            if (piece->version >= FIRST_WITH_SELECTORS &&
                !(read_text_index(piece, &site->selector) &&
                  read_below(&piece->cursor, (uint64_t)function->site_counts[VALUES_VTABLE] + 1,
                             "a site of vtables", &site->classes)))
                return false;
        }
    }
    return true;
}

static bool read_owner(Piece *piece, MappedFunction *function)
{
    const char *owner = "";
    bool ok = piece->version < FIRST_WITH_OWNERS || read_text_index(piece, &owner);

    function->owner = *owner ? owner : NULL;
    return ok;
}

static bool read_lines(Piece *piece, MappedFunction *function)
{
    uint32_t count;

    if (!read_count(&piece->cursor, "a number of lines", &count) ||
        !ALLOCATE(&piece->cursor, piece->arena, &function->lines, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_line(piece, function, &function->lines.items[i]))
            return false;
    return true;
}

/* Its function may be in another piece, so those who look it up check the number. */
static bool read_source_block(Cursor *cursor, SourceBlock *block)
{
    return cursor_integer(cursor, sizeof block->key, "a key", &block->key) &&
           read_below(cursor, UINT64_MAX, "a block of the source", &block->block);
}

static bool read_witnesses(Piece *piece, MappedFunction *function)
{
    Cursor *cursor = &piece->cursor;
    uint32_t count;

    if (!read_count(cursor, "a number of witnesses", &count) ||
        !ALLOCATE(cursor, piece->arena, &function->witnesses, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        Witness *witness = &function->witnesses.items[i];

        if (!read_source_block(cursor, &witness->source) ||
            !read_below(cursor, function->block_count, "a block", &witness->block) ||
            !read_below(cursor, function->block_count, "a block", &witness->ways[0]) ||
            !read_below(cursor, function->block_count, "a block", &witness->ways[1]))
            return false;
    }
    return true;
}

static bool read_function(Piece *piece, MappedFunction *function)
{
    Cursor *cursor = &piece->cursor;

    return llvm_map_read_record(cursor, piece->arena, function) &&
           read_text_index(piece, &function->file) &&
           read_below(cursor, UINT64_MAX, "a line", &function->line) &&
           read_owner(piece, function) &&
           llvm_map_read_blocks(cursor, piece->arena, piece->version, function) &&
           read_lines(piece, function) &&
           read_blocks(cursor, piece->arena, function, &function->selects) &&
           read_sites(piece, function) &&
           (piece->version < FIRST_WITH_SOURCES || read_witnesses(piece, function));
}

static bool read_source_graph(Piece *piece, SourceFunction *source)
{
    MappedFunction *graph = &source->graph;
    Cursor *cursor = &piece->cursor;
    uint32_t count, marks;

    source->marks = arena_alloc(piece->arena, graph->block_count, 1);
    if (!source->marks)
        return FAIL_MEMORY(cursor->error);
    for (size_t i = 0; i < graph->block_count; i++) {
        if (!read_below(cursor, SOURCE_STORED_MARKS + 1, "a block's marks", &marks))
            return false;
        source->marks[i] = (uint8_t)marks;
    }
    if (!read_count(cursor, "a number of edges", &count) ||
        !ALLOCATE(cursor, piece->arena, &graph->edges, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_below(cursor, graph->block_count, "a block", &graph->edges.items[i].from) ||
            !read_below(cursor, graph->block_count, "a block", &graph->edges.items[i].to))
            return false;
    return read_lines(piece, graph);
}

static bool read_source(Piece *piece, SourceFunction *source)
{
    MappedFunction *graph = &source->graph;
    Cursor *cursor = &piece->cursor;
    uint32_t count;

    if (!cursor_integer(cursor, sizeof source->key, "a key", &source->key) ||
        !read_count(cursor, "a number of blocks", &graph->block_count))
        return false;
    if (!graph->block_count)
        return true;
    if (graph->block_count <= BLOCK_FIRST)
        return CURSOR_FAIL(cursor, "wanted a function with code, found %" PRIu32 " blocks",
                           graph->block_count);
    if (!read_text(cursor, piece->arena, "a function's name", &graph->name) ||
        !read_text_index(piece, &graph->file) ||
        !read_below(cursor, UINT64_MAX, "a line", &graph->line) ||
        !read_source_graph(piece, source) || !read_count(cursor, "a number of callers", &count) ||
        !ALLOCATE(cursor, piece->arena, &source->callers, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_source_block(cursor, &source->callers.items[i]))
            return false;
    return true;
}

static bool read_sources(Piece *piece, ProgramMap *map)
{
    uint32_t count;

    if (!read_count(&piece->cursor, "a number of source functions", &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        SourceFunction *source = ARRAY_ADD(piece->arena, &map->sources);

        if (!source)
            return FAIL_MEMORY(piece->cursor.error);
        if (!read_source(piece, source))
            return false;
    }
    return true;
}

static bool read_vtables(Piece *piece, ProgramMap *map)
{
    Cursor *cursor = &piece->cursor;
    uint32_t count = 0, slots;

    if (piece->version >= FIRST_WITH_SELECTORS &&
        !read_below(cursor, cursor_left(cursor) + 1, "a number of vtables", &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        MappedVtable *vtable = ARRAY_ADD(piece->arena, &map->vtables);

        if (!vtable)
            return FAIL_MEMORY(cursor->error);
        if (!read_text_index(piece, &vtable->name) || !read_text_index(piece, &vtable->type) ||
            !read_below(cursor, cursor_left(cursor) + 1, "a number of slots", &slots) ||
            !cursor_u64_array(cursor, piece->arena, slots, "a vtable's methods",
                              &vtable->methods.items))
            return false;
        vtable->methods.count = slots;
    }
    return true;
}

static bool read_unpacked(Bytes plain, uint64_t version, ProgramMap *map, Error *error)
{
    Piece piece = {.cursor = cursor_over(plain, error), .version = version, .arena = &map->arena};
    uint32_t count;

    if (!read_count(&piece.cursor, "a number of texts", &count) ||
        !ALLOCATE(&piece.cursor, piece.arena, &piece.texts, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_text(&piece.cursor, piece.arena, "a text", &piece.texts.items[i]))
            return false;
    if (!read_count(&piece.cursor, "a number of functions", &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        MappedFunction *function = ARRAY_ADD(&map->arena, &map->functions);

        if (!function)
            return FAIL_MEMORY(error);
        if (!read_function(&piece, function))
            return false;
    }
    return read_vtables(&piece, map) && (version < FIRST_WITH_SOURCES || read_sources(&piece, map));
}

bool llvm_map_take_piece(Cursor *section, MapPiece *piece)
{
    Bytes rest = cursor_rest(section);
    size_t start = section->at;
    uint64_t stored_size;

    piece->holds_names = bytes_start_with(rest, NAMES_MAGIC, strlen(NAMES_MAGIC));
    if (!piece->holds_names && !bytes_start_with(rest, LLVM_MAP_MAGIC, strlen(LLVM_MAP_MAGIC)))
        return CURSOR_FAIL(section, "wanted the start of a program map, found other bytes");
    if (!cursor_skip(section, strlen(LLVM_MAP_MAGIC), "a map's start") ||
        !llvm_map_read_version(section, &piece->version))
        return false;
    if (piece->holds_names && piece->version != NAMES_VERSION)
        return CURSOR_FAIL_AT(section, start,
                              "the names have version %" PRIu64
                              ", and this Hone reads up to %d; upgrade Hone",
                              piece->version, NAMES_VERSION);
    return cursor_uleb128(section, "a map's size", &piece->size) &&
           cursor_uleb128(section, "a map's packed size", &stored_size) &&
           cursor_take(section, stored_size, 1, "a map", &piece->stored);
}

uint64_t llvm_map_unpacking_budget(size_t size)
{
    return SPARE_BYTES + MOST_GROWTH * (uint64_t)size;
}

static bool read_piece(Cursor *section, uint64_t *budget, ProgramMap *map)
{
    size_t start = section->at;
    MapPiece piece;

    if (!llvm_map_take_piece(section, &piece))
        return false;
    if (piece.holds_names)
        return true;

    Buffer plain = {0};
    bool ok = cursor_inflate(&piece.stored, piece.size, budget, "functions", &plain) &&
              (read_unpacked(buffer_bytes(&plain), piece.version, map, section->error) ||
               FAIL_IN(section->error, "in the map at offset %zu, unpacked", start));
    buffer_free(&plain);
    return ok;
}

bool llvm_map_read(Bytes section, ProgramMap *map, Error *error)
{
    Cursor cursor = cursor_over(section, error);
    uint64_t budget = llvm_map_unpacking_budget(section.size);

    while (cursor_left(&cursor))
        if (!read_piece(&cursor, &budget, map))
            return false;
    return true;
}
