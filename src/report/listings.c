#include "report/listings.h"

#include "base/file.h"
#include "base/path.h"
#include "profile/block_graph.h"
#include "profile/flow.h"
#include "report/figures.h"

#include <stdlib.h>

enum {
    MOST_COUNTED_LINES = 1000, /* of one function; the hottest stay */
    LONGEST_GAP = 12,          /* of lines without code that are shown between two with */
    LONGEST_LINE = 400,
    MOST_EMPTY_BLOCKS = 8, /* to pass through in search of a way's line */
};

typedef struct {
    const char *file;
    uint32_t line;
    bool foreign, has_code; /* a foreign line was inlined from another file */
    uint64_t count;         /* of its hottest block */
} CountedLine;

typedef struct {
    Arena *arena;
    Sources *sources;
    const Program *program;
    const char *compiled_in; /* NULL if it is not known */
    Flow flow;
    BlockGraph graph;
    const uint64_t *blocks;
    const MappedLine **firsts, **lasts; /* of each block, or NULL */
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

static int compare_hottest_first(const void *left, const void *right)
{
    const CountedLine *a = left, *b = right;

    return a->count != b->count ? COMPARE(b->count, a->count) : compare_places(a, b);
}

/* Fills `lines`, which has room for one more than the map's, with each line once and in order. */
static size_t count_lines(const Lister *lister, CountedLine *lines)
{
    const MappedFunction *function = lister->flow.function;
    size_t all = 0, kept = 0;

    if (function->line)
        lines[all++] = (CountedLine){function->file, .line = function->line};
    for (size_t i = 0; i < function->lines.count; i++) {
        const MappedLine *line = &function->lines.items[i];

        lines[all++] =
            (CountedLine){line->file, line->line, !text_equal(line->file, function->file), true,
                          lister->blocks[line->block]};
    }
    qsort(lines, all, sizeof *lines, compare_places);
    for (size_t i = 0; i < all; i++) {
        if (!kept || compare_places(&lines[kept - 1], &lines[i]))
            lines[kept++] = lines[i];
        else if (lines[i].has_code && lines[i].count >= lines[kept - 1].count)
            lines[kept - 1] = lines[i];
    }
    return kept;
}

static json_t *json_of_line(const Lister *lister, const char *path, uint32_t number, json_t *count)
{
    const char *text =
        path ? source_line_indented(lister->arena, lister->sources, path, number) : NULL;

    if (text && strlen(text) > LONGEST_LINE)
        text = arena_format(lister->arena, "%.*s...", LONGEST_LINE, text);
    return json_pack("[ooo]", json_count(number), count, json_text(text));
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
            json_array_append_new(list,
                                  json_of_line(lister, path, lines[i].line - back, json_null()));
        json_array_append_new(
            list, json_of_line(lister, path, lines[i].line,
                               lines[i].has_code ? json_count(lines[i].count) : json_null()));
    }
    return json_pack(
        "{so sb sb so}", "file", json_text(lines->file), "found", path != NULL, "newer",
        path && lister->program->time && status.st_mtime > lister->program->time, "lines", list);
}

static json_t *json_of_files(const Lister *lister, CountedLine *lines, size_t count)
{
    json_t *files = json_array();

    if (count > MOST_COUNTED_LINES) {
        qsort(lines, count, sizeof *lines, compare_hottest_first);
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

/* Those that ran. A count is negative where a function was left by exit() or longjmp(). */
static json_t *json_of_branches(const Lister *lister)
{
    json_t *branches = json_array();

    for (uint32_t block = BLOCK_FIRST; block < lister->flow.function->block_count; block++) {
        json_t *ways = json_array();

        EACH_OUT (&lister->graph, block, i) {
            const MappedEdge *edge = &lister->graph.edges[i];
            int64_t count = lister->flow.edges[i];

            if (!edge->fake)
                json_array_append_new(ways, json_of_place(line_reached(lister, edge->to), "count",
                                                          json_integer(count > 0 ? count : 0)));
        }
        if (lister->blocks[block] && json_array_size(ways) > 1)
            json_array_append_new(branches,
                                  json_of_place(lister->lasts[block], "ways", json_incref(ways)));
        json_decref(ways);
    }
    return branches;
}

static json_t *list(Lister *lister, Arena *scratch, const MappedFunction *mapped)
{
    CountedLine *lines = arena_alloc(scratch, mapped->lines.count + 1, sizeof *lines);

    lister->blocks = flow_blocks(scratch, &lister->flow);
    lister->firsts = arena_alloc(scratch, mapped->block_count, sizeof(MappedLine *));
    lister->lasts = arena_alloc(scratch, mapped->block_count, sizeof(MappedLine *));
    if (!lines || !lister->blocks || !lister->firsts || !lister->lasts ||
        !block_graph_make(scratch, mapped, &lister->graph))
        return NULL;
    for (size_t i = 0; i < mapped->lines.count; i++) {
        const MappedLine *line = &mapped->lines.items[i];

        if (!lister->firsts[line->block])
            lister->firsts[line->block] = line;
        lister->lasts[line->block] = line;
    }

    size_t count = count_lines(lister, lines);
    return json_pack("{so sb so so}", "calls", json_count(lister->blocks[BLOCK_ENTRY]), "cut",
                     count > MOST_COUNTED_LINES, "files", json_of_files(lister, lines, count),
                     "branches", json_of_branches(lister));
}

json_t *json_of_listing(Arena *arena, Sources *sources, const Exhibit *exhibit,
                        const MapIndex *index, const Function *function)
{
    const Profile *profile = &exhibit->profile->profile;
    const MappedFunction *mapped = map_index_find(index, profile, function);
    Lister lister = {arena, sources, exhibit->program,
                     .compiled_in = profile->units.count
                                        ? profile->units.items[function->unit].paths.directory
                                        : NULL};
    Arena scratch = {0};
    json_t *listing =
        mapped && flow_expand(&scratch, mapped, function->counters[COUNTERS_FLOW].items, NULL,
                              &lister.flow)
            ? list(&lister, &scratch, mapped)
            : NULL;

    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return listing;
}
