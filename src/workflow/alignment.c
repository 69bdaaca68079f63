/* Each pass gives the lines that are still single a key, and pairs those with equal keys in the
 * order in which they come. The keys grow weaker from pass to pass. */
#include "workflow/alignment.h"

#include "base/table.h"
#include "workflow/tokens.h"

typedef enum { BY_TEXT, BY_COLUMNS, BY_WIDEST_COLUMN, BY_SHAPE, BY_LAYOUT, BY_PLACE } Pass;

/* The numeric tokens at one place in the lines of one shape. */
typedef struct {
    uint64_t sums[2]; /* of their hashes: equal if both sides have the same ones, in any order */
    uint64_t first;
    bool constant;
    size_t width;
} Column;

typedef struct {
    Arena arena;
    ARRAY(Column) columns;
    Table by_place;
} Columns;

static size_t end_of_line(Bytes text, size_t at)
{
    while (at < text.size && text.data[at] != '\n' && text.data[at] != '\r')
        at++;
    at += at + 1 < text.size && text.data[at] == '\r' && text.data[at + 1] == '\n';
    return at + (at < text.size);
}

size_t output_count_lines(Bytes text)
{
    size_t count = 0;

    for (size_t at = 0; at < text.size; at = end_of_line(text, at))
        count++;
    return count;
}

bool output_split(Arena *arena, Bytes text, OutputLines *lines, Error *error)
{
    *lines =
        (OutputLines){arena_alloc(arena, output_count_lines(text), sizeof(OutputLine)), 0, false};
    if (!lines->items)
        return FAIL_MEMORY(error);
    for (size_t at = 0, end; at < text.size; at = end) {
        end = end_of_line(text, at);
        lines->items[lines->count++].text = (Bytes){text.data + at, end - at};
    }
    return true;
}

void output_describe(OutputLines *lines)
{
    for (size_t i = 0; !lines->described && i < lines->count; i++) {
        Tokens tokens = tokens_over(lines->items[i].text);
        Bytes first = {0};

        while (tokens_next(&tokens))
            first = first.size ? first : tokens.token;
        lines->items[i].families[0] = table_mix(tokens.layout, token_hash(first));
        lines->items[i].families[1] = table_mix(tokens.layout, ~token_hash(tokens.token));
        lines->items[i].layout = tokens.layout;
        lines->items[i].shape = tokens.shape;
    }
    lines->described = true;
}

static bool is_single(const OutputLine *line)
{
    return !line->partner && !line->apart;
}

/* NULL if memory is exhausted. */
static Column *column_at(Columns *all, uint64_t place, uint64_t first)
{
    size_t index;

    if (table_find(&all->by_place, place, &index))
        return &all->columns.items[index];

    Column *added = ARRAY_ADD(&all->arena, &all->columns);
    if (!added || !table_add(&all->arena, &all->by_place, place, all->columns.count - 1))
        return NULL;
    *added = (Column){.first = first, .constant = true};
    return added;
}

static void add_to_columns(Columns *all, const OutputLine *line, int side)
{
    for (Tokens tokens = tokens_over(line->text); tokens_next(&tokens);) {
        uint64_t place = table_mix(line->shape, tokens.count), hash = token_hash(tokens.token);
        Column *column = tokens.numeric ? column_at(all, place, hash) : NULL;

        if (!column)
            continue;
        column->sums[side] += hash;
        column->constant &= hash == column->first;
        column->width += tokens.token.size;
    }
}

/* A column that both sides have tells the lines apart. Of several, one may be a mere counter or a
 * thread's number, and the widest is the least likely to be. */
static uint64_t key_by_columns(const Columns *all, const OutputLine *line, bool widest_only)
{
    uint64_t key = line->shape;
    size_t widest = 0, index;

    for (Tokens tokens = tokens_over(line->text); tokens_next(&tokens);) {
        if (!table_find(&all->by_place, table_mix(line->shape, tokens.count), &index))
            continue;

        const Column *column = &all->columns.items[index];
        if (column->sums[0] != column->sums[1] || column->constant ||
            (widest_only && column->width <= widest))
            continue;
        widest = column->width;
        key = table_mix(widest_only ? line->shape : key, token_hash(tokens.token));
    }
    return key;
}

static uint64_t key_of(const Columns *all, const OutputLine *line, Pass pass)
{
    switch (pass) {
    case BY_TEXT:
        return token_hash(line->text);
    case BY_COLUMNS:
    case BY_WIDEST_COLUMN:
        return key_by_columns(all, line, pass == BY_WIDEST_COLUMN);
    case BY_SHAPE:
        return line->shape;
    case BY_LAYOUT:
        return line->layout;
    default:
        return 0;
    }
}

/* The first side's lines of each key wait in a queue, which is linked through `next`. */
static bool pair_lines(OutputLines *const sides[2], const Columns *all, Pass pass, Error *error)
{
    Arena arena = {0};
    Table queues = {0};
    uint32_t *heads = arena_alloc(&arena, sides[0]->count, sizeof *heads);
    uint32_t *next = arena_alloc(&arena, sides[0]->count, sizeof *next);
    bool ok = heads && next;
    size_t queue;

    for (size_t i = sides[0]->count; ok && i--;) {
        if (!is_single(&sides[0]->items[i]))
            continue;

        uint64_t key = key_of(all, &sides[0]->items[i], pass);
        if (!table_find(&queues, key, &queue))
            ok = table_add(&arena, &queues, key, queue = i);
        next[i] = heads[queue];
        heads[queue] = (uint32_t)i + 1;
    }
    for (size_t i = 0; ok && i < sides[1]->count; i++) {
        OutputLine *line = &sides[1]->items[i];

        if (!is_single(line) || !table_find(&queues, key_of(all, line, pass), &queue) ||
            !heads[queue])
            continue;
        line->partner = heads[queue];
        sides[0]->items[line->partner - 1].partner = (uint32_t)i + 1;
        heads[queue] = next[line->partner - 1];
    }
    arena_free(&arena);
    return ok || FAIL_MEMORY(error);
}

bool output_align(OutputLines *const sides[2], Alignment alignment, Error *error)
{
    static const Pass first_passes[ALIGNMENTS] = {BY_PLACE, BY_SHAPE, BY_TEXT};
    Columns all = {0};

    for (int side = 0; side < 2; side++) {
        if (alignment != ALIGN_BY_PLACE)
            output_describe(sides[side]);
        for (size_t i = 0; i < sides[side]->count; i++) {
            OutputLine *line = &sides[side]->items[i];

            line->partner = 0;
            if (alignment == ALIGN_BY_CONTENT && is_single(line))
                add_to_columns(&all, line, side);
        }
    }

    bool ok = arena_check(&all.arena, error);
    for (Pass pass = first_passes[alignment]; ok && pass <= BY_PLACE; pass++)
        ok = pair_lines(sides, &all, pass, error);
    arena_free(&all.arena);
    return ok;
}
