#include "format/llvm_map.h"

#include "base/digest.h"
#include "base/text.h"
#include "format/llvm_shared.h"

#include <zlib.h>

typedef struct {
    Arena arena;
    Words texts;
    Table index;
    Buffer functions;
} Piece;

static void write_text(Buffer *out, const char *text)
{
    buffer_uleb128(out, strlen(text));
    buffer_text(out, text);
}

static void write_blocks(Buffer *out, const BlockList *blocks)
{
    buffer_uleb128(out, blocks->count);
    for (size_t i = 0; i < blocks->count; i++)
        buffer_uleb128(out, blocks->items[i]);
}

void llvm_map_write_record(const MappedFunction *function, Buffer *out)
{
    write_text(out, function->name);
    llvm_map_write_nameless_record(function, out);
}

void llvm_map_write_nameless_record(const MappedFunction *function, Buffer *out)
{
    buffer_uleb128(out, function->hash);
    buffer_uleb128(out, function->traits);
    buffer_uleb128(out, function->counter_count);
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++)
        buffer_uleb128(out, function->site_counts[kind]);
    buffer_uleb128(out, function->block_count);
    buffer_uleb128(out, function->edges.count);
    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];

        buffer_uleb128(out, edge->from);
        buffer_uleb128(out, 2 * (uint64_t)edge->to + edge->counted);
    }
    write_blocks(out, &function->switches);
    buffer_uleb128(out, function->left);
    buffer_uleb128(out, function->earlier_weight);
    buffer_uleb128(out, function->earlier.count);
    for (size_t i = 0; i < function->earlier.count; i++)
        buffer_uleb128(out, function->earlier.items[i]);
}

void llvm_map_write_blocks(const MappedFunction *function, Buffer *out)
{
    for (size_t i = 0; i < function->blocks.count; i++) {
        const MappedBlock *block = &function->blocks.items[i];

        buffer_uleb128(out, block->size);
        buffer_uleb128(out, block->fingerprint);
        buffer_uleb128(out, block->hints);
        buffer_uleb128(out, block->anchor_count);
        for (size_t j = 0; j < block->anchor_count; j++)
            buffer_integer(out, function->anchors.items[block->first_anchor + j], 4);
    }
}

static void write_text_index(Piece *piece, const char *text)
{
    uint64_t key = digest_name(text);
    size_t index = piece->texts.count;

    if (!table_find(&piece->index, key, &index)) {
        table_add(&piece->arena, &piece->index, key, index);
        words_add(&piece->arena, &piece->texts, text);
    }
    buffer_uleb128(&piece->functions, index);
}

static void write_line(Piece *piece, const MappedLine *line)
{
    buffer_uleb128(&piece->functions, line->block);
    write_text_index(piece, line->file);
    buffer_uleb128(&piece->functions, line->line);
}

static void write_source_block(Buffer *out, SourceBlock block)
{
    buffer_integer(out, block.key, sizeof block.key);
    buffer_uleb128(out, block.block);
}

static void write_lines(Piece *piece, const MappedFunction *function)
{
    buffer_uleb128(&piece->functions, function->lines.count);
    for (size_t i = 0; i < function->lines.count; i++)
        write_line(piece, &function->lines.items[i]);
}

static void write_function(Piece *piece, const MappedFunction *function)
{
    Buffer *out = &piece->functions;

    llvm_map_write_record(function, out);
    write_text_index(piece, function->file);
    buffer_uleb128(out, function->line);
    write_text_index(piece, function->owner ? function->owner : "");
    llvm_map_write_blocks(function, out);
    write_lines(piece, function);
    write_blocks(out, &function->selects);
    for (size_t i = 0; i < function->sites.count; i++) {
        write_line(piece, &function->sites.items[i].place);
        write_text_index(piece, function->sites.items[i].signature);
        write_text_index(piece, function->sites.items[i].selector);
        buffer_uleb128(out, function->sites.items[i].classes);
    }
    buffer_uleb128(out, function->witnesses.count);
    for (size_t i = 0; i < function->witnesses.count; i++) {
        const Witness *witness = &function->witnesses.items[i];

        write_source_block(out, witness->source);
        buffer_uleb128(out, witness->block);
        buffer_uleb128(out, witness->ways[0]);
        buffer_uleb128(out, witness->ways[1]);
    }
}

static void write_source(Piece *piece, const SourceFunction *source)
{
    const MappedFunction *graph = &source->graph;
    Buffer *out = &piece->functions;

    buffer_integer(out, source->key, sizeof source->key);
    buffer_uleb128(out, graph->block_count);
    if (!graph->block_count)
        return;
    write_text(out, graph->name);
    write_text_index(piece, graph->file);
    buffer_uleb128(out, graph->line);
    buffer_add(out, source->marks, graph->block_count);
    buffer_uleb128(out, graph->edges.count);
    for (size_t i = 0; i < graph->edges.count; i++) {
        buffer_uleb128(out, graph->edges.items[i].from);
        buffer_uleb128(out, graph->edges.items[i].to);
    }
    write_lines(piece, graph);
    buffer_uleb128(out, source->callers.count);
    for (size_t i = 0; i < source->callers.count; i++)
        write_source_block(out, source->callers.items[i]);
}

static void write_vtable(Piece *piece, const MappedVtable *vtable)
{
    write_text_index(piece, vtable->name);
    write_text_index(piece, vtable->type);
    buffer_uleb128(&piece->functions, vtable->methods.count);
    for (size_t i = 0; i < vtable->methods.count; i++)
        buffer_integer(&piece->functions, vtable->methods.items[i], sizeof(uint64_t));
}

void llvm_map_write_packed(Bytes plain, Buffer *out)
{
    Buffer packed = {0};
    uLongf size = compressBound(plain.size);
    uint8_t *room = buffer_extend(&packed, size);

    if (room && compress(room, &size, plain.data, plain.size) == Z_OK) {
        buffer_uleb128(out, plain.size);
        buffer_uleb128(out, size);
        buffer_add(out, room, size);
    } else {
        out->exhausted = true;
    }
    buffer_free(&packed);
}

void llvm_map_write(const ProgramMap *map, Buffer *out)
{
    Piece piece = {0};
    Buffer plain = {0};

    buffer_uleb128(&piece.functions, map->functions.count);
    for (size_t i = 0; i < map->functions.count; i++)
        write_function(&piece, &map->functions.items[i]);
    buffer_uleb128(&piece.functions, map->vtables.count);
    for (size_t i = 0; i < map->vtables.count; i++)
        write_vtable(&piece, &map->vtables.items[i]);
    buffer_uleb128(&piece.functions, map->sources.count);
    for (size_t i = 0; i < map->sources.count; i++)
        write_source(&piece, &map->sources.items[i]);
    buffer_uleb128(&plain, piece.texts.count);
    for (size_t i = 0; i < piece.texts.count; i++)
        write_text(&plain, piece.texts.items[i]);
    buffer_add(&plain, piece.functions.data, piece.functions.size);

    buffer_text(out, LLVM_MAP_MAGIC);
    buffer_uleb128(out, LLVM_MAP_VERSION);
    llvm_map_write_packed(buffer_bytes(&plain), out);
    out->exhausted |= piece.arena.exhausted || piece.functions.exhausted || plain.exhausted;
    buffer_free(&plain);
    buffer_free(&piece.functions);
    arena_free(&piece.arena);
}
