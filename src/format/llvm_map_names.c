/* The pieces of a map's section that name the ids of a sampled build (abi/notes.h). */
#include "format/llvm_map.h"

#include "abi/notes.h"
#include "base/digest.h"

#include <inttypes.h>
#include <zlib.h>

void llvm_map_write_names(const Symbols *symbols, Buffer *out)
{
    Buffer plain = {0}, stored = {0};

    buffer_integer(&stored, symbols->count, sizeof(uint32_t));
    for (size_t i = 0; i < symbols->count; i++) {
        const Symbol *symbol = &symbols->items[i];

        buffer_integer(&stored, symbol->id, sizeof symbol->id);
        buffer_integer(&plain, symbol->is_vtable ? NAME_OF_VTABLE : NAME_OF_FUNCTION, 1);
        buffer_add(&plain, symbol->name, strlen(symbol->name) + 1);
    }

    size_t ids_size = stored.size;
    uLongf size = compressBound(plain.size);
    uint8_t *room = buffer_extend(&stored, size);
    out->exhausted |=
        plain.exhausted || !room || compress(room, &size, plain.data, plain.size) != Z_OK;
    if (!out->exhausted) {
        buffer_text(out, NAMES_MAGIC);
        buffer_uleb128(out, NAMES_VERSION);
        buffer_uleb128(out, plain.size);
        buffer_uleb128(out, ids_size + size);
        buffer_add(out, stored.data, ids_size + size);
    }
    buffer_free(&plain);
    buffer_free(&stored);
}

static Symbol *find_unnamed(NameQuery *query, uint64_t id)
{
    size_t index;

    return table_find(&query->index, id, &index) && !query->symbols.items[index].name
               ? &query->symbols.items[index]
               : NULL;
}

static bool take_names(Cursor ids, Bytes plain, Arena *arena, NameQuery *query)
{
    for (uint64_t id; cursor_left(&ids) && cursor_u64(&ids, "an id", &id);) {
        const uint8_t *end = plain.size > 1 ? memchr(plain.data + 1, 0, plain.size - 1) : NULL;
        Symbol *symbol = find_unnamed(query, id);

        if (!end || (symbol && digest_name((const char *)plain.data + 1) != id))
            return CURSOR_FAIL(&ids, "wanted the name of the id %016" PRIx64 ", found none", id);
        if (symbol)
            *symbol = (Symbol){id, arena_text(arena, (const char *)plain.data + 1),
                               *plain.data == NAME_OF_VTABLE};
        plain = (Bytes){end + 1, plain.size - (size_t)(end + 1 - plain.data)};
    }
    return arena_check(arena, ids.error);
}

static bool read_names(MapPiece *piece, uint64_t *budget, Arena *arena, NameQuery *query)
{
    Cursor ids;
    uint32_t count;
    bool wanted = false;

    if (!cursor_u32(&piece->stored, "a number of names", &count) ||
        !cursor_take(&piece->stored, count, sizeof(uint64_t), "ids", &ids))
        return false;
    for (Cursor rest = ids; !wanted && cursor_left(&rest);) {
        uint64_t id;

        wanted = cursor_u64(&rest, "an id", &id) && find_unnamed(query, id);
    }

    Buffer plain = {0};
    bool ok = !wanted || (cursor_inflate(&piece->stored, piece->size, budget, "names", &plain) &&
                          take_names(ids, buffer_bytes(&plain), arena, query));
    buffer_free(&plain);
    return ok;
}

bool llvm_map_find_names(Cursor section, Arena *arena, NameQuery *query)
{
    uint64_t budget = llvm_map_unpacking_budget(cursor_left(&section));
    MapPiece piece;

    while (cursor_left(&section))
        if (!llvm_map_take_piece(&section, &piece) ||
            (piece.holds_names && !read_names(&piece, &budget, arena, query)))
            return false;
    return true;
}

bool name_query_add(Arena *arena, NameQuery *query, uint64_t id)
{
    if (table_has(&query->index, id))
        return true;

    Symbol *symbol = ARRAY_ADD(arena, &query->symbols);
    if (symbol)
        *symbol = (Symbol){.id = id};
    return symbol && table_add(arena, &query->index, id, query->symbols.count - 1);
}

const char *name_query_answer(const NameQuery *query, uint64_t id)
{
    size_t index;

    return table_find(&query->index, id, &index) ? query->symbols.items[index].name : NULL;
}
