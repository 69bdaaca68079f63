#include "report/listings.h"

#include "analysis/symbols.h"
#include "base/file.h"
#include "base/path.h"
#include "profile/block_graph.h"
#include "report/figures.h"

#include <stdlib.h>

enum {
    MOST_COUNTED_LINES = 1000, /* of one function; the hottest stay */
    MOST_INLINED = 30,         /* functions in one listing; likewise */
    LONGEST_GAP = 12,          /* of lines without code that are shown between two with */
    LONGEST_LINE = 400,
    MOST_EMPTY_BLOCKS = 8, /* to pass through in search of a way's line */
};

typedef struct {
    const char *file;
    uint32_t line;
    bool foreign;   /* it is in another file than its function's heading */
    bool jumps;     /* all that the block does there is a plain jump */
    uint32_t block; /* with its place in reverse postorder, or 0 if nothing leads to it */
    uint32_t rank;
    int64_t count;
} CountedLine;

typedef struct {
    Arena *arena, *scratch;
    Sources *sources;
    const Program *program;
    const char *compiled_in; /* NULL if it is not known */
    bool by_gcc, cut;

    /* Of the function that is being listed. */
    const SourceCounts *source;
    BlockGraph graph;
    const MappedLine **firsts, **lasts; /* of each block, or NULL */
    const CountedLine **visits;         /* of each block: the line that it was last seen on */
} Lister;

static const char *file_in(Arena *arena, const char *folder, const char *name)
{
    const char *path = path_absolute(arena, folder, name);

    return file_exists(path) ? path : NULL;
}

/* A map names a file as the compiler was given it. Where several could be meant, none is shown. */
static const char *locate(const Lister *lister, const char *name)
{
    const Program *program = lister->program;
    const char *found =
        lister->compiled_in ? file_in(lister->arena, lister->compiled_in, name) : NULL;

    for (size_t i = 0; !found && i < program->folders.count; i++)
        found = file_in(lister->arena, program->folders.items[i], name);
    if (found)
        return found;
    for (size_t i = 0; i < program->object_folders.count; i++) {
        const char *path = file_in(lister->arena, program->object_folders.items[i], name);

        if (path && found && !text_equal(path, found))
            return NULL;
        found = path ? path : found;
    }
    return found;
}

static int compare_places(const void *left, const void *right)
{
    const CountedLine *a = left, *b = right;
    int order =
        a->foreign != b->foreign ? COMPARE(a->foreign, b->foreign) : text_compare(a->file, b->file);

    return order ? order : COMPARE(a->line, b->line);
}

static int compare_in_order_of_running(const void *left, const void *right)
{
    const CountedLine *a = left, *b = right;
    int order = compare_places(a, b);

    return order                  ? order
           : a->jumps != b->jumps ? COMPARE(a->jumps, b->jumps)
                                  : COMPARE(a->rank, b->rank);
}

static int compare_hottest_first(const void *left, const void *right)
{
    const CountedLine *a = left, *b = right;

    return a->count != b->count ? COMPARE(b->count, a->count) : compare_places(a, b);
}

/* Whether all ways to the block come from earlier blocks of the line, so that it is no hotter. */
static bool lies_within(const Lister *lister, uint32_t block, const CountedLine *line)
{
    EACH_IN (&lister->graph, block, i)
        if (lister->visits[lister->graph.edges[i].from] != line && lister->source->flow.edges[i])
            return false;
    return block != BLOCK_ENTRY && lister->firsts[block]->line == line->line;
}

/* A line's count is that of its hottest block, and is unknown if an unknown block may be that.
 * Clang places many jumps at braces, so beside other code they only keep a line from being shown as
 * never run. */
static int64_t count_line(const Lister *lister, const CountedLine *blocks, size_t count)
{
    int64_t most = COUNT_UNKNOWN;

    for (size_t i = 0; i < count; i++) {
        if (blocks[i].jumps && !blocks->jumps) {
            most = !most && blocks[i].count ? COUNT_UNKNOWN : most;
            continue;
        }
        if (blocks[i].count == COUNT_UNKNOWN && !lies_within(lister, blocks[i].block, blocks))
            return COUNT_UNKNOWN;
        lister->visits[blocks[i].block] = blocks;
        most = blocks[i].count > most ? blocks[i].count : most;
    }
    return most;
}

static CountedLine line_of_block(const Lister *lister, const MappedLine *line)
{
    const SourceCounts *source = lister->source;
    unsigned marks = line == lister->lasts[line->block] ? source->marks[line->block] : 0;

    return (CountedLine){.file = line->file,
                         .line = line->line,
                         .foreign = !text_equal(line->file, source->flow.graph->file),
                         .jumps = marks & SOURCE_JUMPS,
                         .block = line->block,
                         .rank = lister->graph.rank[line->block],
                         .count = marks & SOURCE_BYPASSED ? COUNT_UNKNOWN
                                                          : source->flow.blocks[line->block]};
}

/* Fills `lines`, which has room for one more than the map's, with each line once and in order. GCC
 * gives the heading to code that has no place, so that line counts only the calls. */
static size_t count_lines(const Lister *lister, CountedLine *lines)
{
    const MappedFunction *function = lister->source->flow.graph;
    size_t all = 0, kept = 0;

    if (function->line)
        lines[all++] =
            line_of_block(lister, &(MappedLine){BLOCK_ENTRY, function->line, function->file});
    for (size_t i = 0; i < function->lines.count; i++)
        if (function->lines.items[i].line != function->line ||
            function->last_line <= function->line)
            lines[all++] = line_of_block(lister, &function->lines.items[i]);
    qsort(lines, all, sizeof *lines, compare_in_order_of_running);
    for (size_t start = 0, end = 0; start < all; start = end) {
        while (end < all && !compare_places(&lines[start], &lines[end]))
            end++;
        lines[start].count = count_line(lister, lines + start, end - start);
        lines[kept++] = lines[start];
    }
    return kept;
}

static json_t *count_or_null(int64_t count)
{
    return count == COUNT_UNKNOWN ? json_null() : json_integer(count);
}

static bool spells_a_jump(const char *text)
{
    return text && text_matches(text, LIST("*break;*", "*continue;*", "*goto *", "*return;*"));
}

/* GCC may work out both sides of such an operator at once, whatever the first comes to. */
static bool goes_on_with_a_condition(const Lister *lister, const char *path, uint32_t number)
{
    const char *before = source_line(lister->arena, lister->sources, path, number - 1);
    const char *text = source_line(lister->arena, lister->sources, path, number);

    return (before && text_matches(before, LIST("*&&", "*||"))) ||
           (text && text_matches(text, LIST("&&*", "||*")));
}

static json_t *json_of_line(const Lister *lister, const char *path, const CountedLine *line)
{
    const char *text =
        path ? source_line_indented(lister->arena, lister->sources, path, line->line) : NULL;
    int64_t count = line->jumps && !spells_a_jump(text) ? COUNT_UNKNOWN : line->count;

    if (text && lister->by_gcc && goes_on_with_a_condition(lister, path, line->line))
        count = COUNT_UNKNOWN;
    if (text && strlen(text) > LONGEST_LINE)
        text = arena_format(lister->arena, "%.*s...", LONGEST_LINE, text);
    return json_pack("[ooo]", json_count(line->line), count_or_null(count), json_text(text));
}

static json_t *json_of_file(const Lister *lister, const CountedLine *lines, size_t count)
{
    const char *path = locate(lister, lines->file);
    json_t *list = json_array();
    struct stat status;

    if (path && !(source_line(lister->arena, lister->sources, path, 1) && stat(path, &status) == 0))
        path = NULL;
    for (size_t i = 0; i < count; i++) {
        uint32_t gap = i ? lines[i].line - lines[i - 1].line - 1 : 0;

        for (uint32_t back = path && gap <= LONGEST_GAP ? gap : 0; back; back--)
            json_array_append_new(list, json_of_line(lister, path,
                                                     &(CountedLine){.line = lines[i].line - back,
                                                                    .count = COUNT_UNKNOWN}));
        json_array_append_new(list, json_of_line(lister, path, &lines[i]));
    }
    return json_pack(
        "{so sb sb so}", "file", json_text(lines->file), "found", path != NULL, "newer",
        path && lister->program->time && status.st_mtime > lister->program->time, "lines", list);
}

static json_t *json_of_files(Lister *lister, CountedLine *lines, size_t count)
{
    json_t *files = json_array();

    if (count > MOST_COUNTED_LINES) {
        qsort(lines, count, sizeof *lines, compare_hottest_first);
        lister->cut = true;
        count = MOST_COUNTED_LINES;
        qsort(lines, count, sizeof *lines, compare_places);
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && text_equal(lines[start].file, lines[end].file))
            end++;
        json_array_append_new(files, json_of_file(lister, lines + start, end - start));
    }
    return files;
}

static const MappedLine *line_reached(const Lister *lister, uint32_t block)
{
    for (int i = 0;
         i < MOST_EMPTY_BLOCKS && !lister->firsts[block] && lister->graph.first_out[block]; i++)
        block = lister->graph.edges[lister->graph.first_out[block] - 1].to;
    return lister->firsts[block];
}

static json_t *json_of_place(const MappedLine *place, const char *key, json_t *value)
{
    return json_pack("{so so so}", "file", json_text(place ? place->file : NULL), "line",
                     place ? json_count(place->line) : json_null(), key, value);
}

/* NULL unless the block chose among several ways, and each of their counts is known. */
static json_t *json_of_ways(const Lister *lister, uint32_t block)
{
    const int64_t *counts = lister->source->flow.edges;
    size_t count = 0;
    bool ran = false;

    EACH_OUT (&lister->graph, block, i) {
        if (counts[i] == COUNT_UNKNOWN)
            return NULL;
        ran |= counts[i] > 0;
        count++;
    }
    if (!ran || count < 2 || !(lister->source->marks[block] & SOURCE_BRANCHES))
        return NULL;

    json_t *ways = json_array();
    EACH_OUT (&lister->graph, block, i)
        json_array_append_new(ways, json_of_place(line_reached(lister, lister->graph.edges[i].to),
                                                  "count", json_integer(counts[i])));
    return ways;
}

static json_t *json_of_branches(const Lister *lister)
{
    json_t *branches = json_array();

    for (uint32_t block = BLOCK_FIRST; block < lister->source->flow.graph->block_count; block++) {
        json_t *ways = lister->lasts[block] ? json_of_ways(lister, block) : NULL;

        if (ways)
            json_array_append_new(branches, json_of_place(lister->lasts[block], "ways", ways));
    }
    return branches;
}

static json_t *json_of_source(Lister *lister, const SourceCounts *source)
{
    const MappedFunction *graph = source->flow.graph;
    Arena *scratch = lister->scratch;
    CountedLine *lines = arena_alloc(scratch, graph->lines.count + 1, sizeof *lines);

    lister->source = source;
    lister->firsts = arena_alloc(scratch, graph->block_count, sizeof(MappedLine *));
    lister->lasts = arena_alloc(scratch, graph->block_count, sizeof(MappedLine *));
    lister->visits = arena_alloc(scratch, graph->block_count, sizeof(CountedLine *));
    if (!block_graph_make(scratch, graph, &lister->graph))
        return NULL;
    for (size_t i = 0; i < graph->lines.count; i++) {
        const MappedLine *line = &graph->lines.items[i];

        if (!lister->firsts[line->block])
            lister->firsts[line->block] = line;
        lister->lasts[line->block] = line;
    }
    return json_pack("{sI so so so so}", "slack", (json_int_t)source->slack, "function",
                     json_text(readable_name(scratch, graph->name)), "calls",
                     count_or_null(source->flow.blocks[BLOCK_ENTRY]), "files",
                     json_of_files(lister, lines, count_lines(lister, lines)), "branches",
                     json_of_branches(lister));
}

typedef struct {
    size_t index;
    int64_t count; /* of its hottest block */
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;

    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->index, b->index);
}

/* The function itself, and then those inlined into it that ran, the hottest first. */
static json_t *json_of_sources(Lister *lister, const SourceCountsList *sources)
{
    Ranked *ranked = arena_alloc(lister->scratch, sources->count, sizeof *ranked);

    if (!ranked)
        return NULL;
    for (size_t i = 0; i < sources->count; i++) {
        const PartialFlow *flow = &sources->items[i]->flow;

        ranked[i] = (Ranked){i, i ? 0 : INT64_MAX};
        for (uint32_t block = 0; block < flow->graph->block_count; block++)
            if (flow->blocks[block] > ranked[i].count)
                ranked[i].count = flow->blocks[block];
    }
    qsort(ranked, sources->count, sizeof *ranked, compare_ranked);

    json_t *parts = json_array();
    for (size_t i = 0; i < sources->count && ranked[i].count; i++) {
        if (i > MOST_INLINED)
            lister->cut = true;
        else
            json_array_append_new(parts, json_of_source(lister, sources->items[ranked[i].index]));
    }
    return json_pack("{so sb}", "parts", parts, "cut", lister->cut);
}

json_t *json_of_listing(Arena *arena, Sources *sources, const Exhibit *exhibit,
                        SourceCounter *counter, const Function *function)
{
    const Profile *profile = &exhibit->profile->profile;
    SourceCountsList parts = source_counts_in(counter, function);
    Arena scratch = {0};
    Lister lister = {arena,
                     &scratch,
                     sources,
                     exhibit->program,
                     .compiled_in = profile->units.count
                                        ? profile->units.items[function->unit].paths.directory
                                        : NULL,
                     .by_gcc = profile->kind == PROFILE_GCC};
    json_t *listing = parts.count ? json_of_sources(&lister, &parts) : NULL;

    arena->exhausted |= scratch.exhausted || counter->arena->exhausted;
    arena_free(&scratch);
    return listing;
}
