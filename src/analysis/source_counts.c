/* For Clang, the map has each function's graph as it was written, and witnesses that tie some of
 * its blocks to counted ones (plugin/witnesses.h). The other counts follow from those, or stay
 * unknown. GCC's notes have only the counted graph. It stands for the source, unless a copy of the
 * function has also run inlined, where its counts cannot be told from those of its caller. */
#include "analysis/source_counts.h"

#include "analysis/early_ends.h"
#include "analysis/gcc_lines.h"
#include "base/digest.h"
#include "base/path.h"
#include "profile/block_graph.h"
#include "profile/flow.h"
#include "profile/flow_shared.h"

/* Of callers whose counts are worked out for the sake of one function. */
enum { LONGEST_CHAIN = 64 };
/* A count is kept only if it is this many times its slack. */
enum { LEAST_PRECISION = 100 };
/* Of believing branches, each of which can show that the next is to be believed. */
enum { MOST_ROUNDS = 32 };

static SourceCounts *find_source(const SourceCounter *counter, uint64_t key)
{
    size_t index;

    return table_find(&counter->source_index, key, &index) ? &counter->sources.items[index] : NULL;
}

/* NULL unless the block is one of a function that can be counted. */
static SourceCounts *owner_of(const SourceCounter *counter, SourceBlock block)
{
    SourceCounts *source = find_source(counter, block.key);

    return source && !source->is_hidden && block.block < source->flow.graph->block_count ? source
                                                                                         : NULL;
}

/* NULL when the arena is exhausted. */
static SourceCounts *new_source(SourceCounter *counter, const SourceFunction *function)
{
    Arena *arena = counter->arena;
    SourceCounts *source = ARRAY_ADD(arena, &counter->sources);

    if (!source)
        return NULL;
    table_add(arena, &counter->source_index, function->key, counter->sources.count - 1);
    source->marks = arena_copy(arena, function->marks, function->graph.block_count, 1);
    source->ways = arena_alloc(arena, function->graph.block_count, sizeof *source->ways);
    return partial_flow_make(arena, &function->graph, &source->flow) ? source : NULL;
}

/* A block can be counted only if that is so in each file that was compiled with it. */
static bool add_source(SourceCounter *counter, const SourceFunction *function, Table *callers)
{
    Arena *arena = counter->arena;
    SourceCounts *source = find_source(counter, function->key);
    uint32_t blocks = function->graph.block_count;

    source = source ? source : new_source(counter, function);
    if (!source)
        return false;
    source->is_hidden |= !blocks || blocks != source->flow.graph->block_count;
    for (size_t i = 0; !source->is_hidden && i < blocks; i++) {
        source->marks[i] &= function->marks[i];
        source->flow.blocks[i] = source->marks[i] & SOURCE_WITNESSED ? 0 : COUNT_UNKNOWN;
    }

    /* One block may call it twice, but a second compile of the same caller adds nothing. */
    size_t known = source->callers.count;
    for (size_t i = 0, first; i < function->callers.count; i++) {
        SourceBlock caller = function->callers.items[i];
        uint64_t key = table_mix(table_mix(function->key, caller.key), caller.block);

        if (table_find(callers, key, &first) && first < known)
            continue;
        if (!table_add_once(arena, callers, key, known) || !ARRAY_ADD(arena, &source->callers))
            return false;
        source->callers.items[source->callers.count - 1] = caller;
    }
    return true;
}

/* The counts of a function's blocks, or NULL. */
static const uint64_t *expand(Arena *arena, const MappedFunction *mapped, const Function *function,
                              Flow *flow)
{
    return !function_is_marked(function) &&
                   flow_expand(arena, mapped, function->counters[COUNTERS_FLOW].items, NULL, flow)
               ? flow_blocks(arena, flow)
               : NULL;
}

static int64_t as_count(uint64_t count)
{
    return count < FLOW_MOST ? (int64_t)count : FLOW_MOST;
}

/* The counts of a function that the profile has. */
typedef struct {
    Flow flow;
    const uint64_t *blocks;
    BlockGraph graph;
} Host;

static void hear_ways(const Witness *witness, const Host *host, int64_t ways[2])
{
    EACH_OUT (&host->graph, witness->block, i)
        for (int way = 0; way < 2; way++)
            if (host->graph.edges[i].to == witness->ways[way] && host->flow.edges[i] > 0)
                ways[way] = flow_add(ways[way], host->flow.edges[i]);
}

/* Without `host`, nothing is known of any block that the function has a witness of. */
static void hear_witnesses(SourceCounter *counter, const MappedFunction *mapped, const Host *host)
{
    for (size_t i = 0; i < mapped->witnesses.count; i++) {
        const Witness *witness = &mapped->witnesses.items[i];
        SourceCounts *source = owner_of(counter, witness->source);
        int64_t *count = source ? &source->flow.blocks[witness->source.block] : NULL;

        if (source && witness->ways[0] && host)
            hear_ways(witness, host, source->ways[witness->source.block]);
        else if (source && !witness->ways[0] && *count != COUNT_UNKNOWN)
            *count =
                host ? flow_add(*count, as_count(host->blocks[witness->block])) : COUNT_UNKNOWN;
    }
}

/* Each file may spell a header's folder differently. */
static uint64_t key_of_line(const MappedLine *line)
{
    return table_mix(digest_name(path_name(line->file)), line->line);
}

static bool is_own_line(const MappedFunction *mapped, const MappedLine *line)
{
    return line->line >= mapped->line && line->line <= mapped->last_line &&
           text_equal(line->file, mapped->file);
}

static void note_inlined_lines(SourceCounter *counter, const MappedFunction *mapped)
{
    for (size_t i = 0; i < mapped->lines.count; i++)
        if (!is_own_line(mapped, &mapped->lines.items[i]))
            table_add_once(counter->arena, &counter->inlined_lines,
                           key_of_line(&mapped->lines.items[i]), 0);
}

/* When `main` calls exit(), no counted function is cut short. */
static uint64_t count_leaps(const MappedFunction *mapped, const uint64_t *blocks)
{
    uint64_t leaps = 0;

    for (size_t i = 0; blocks && i < mapped->blocks.count; i++)
        if (mapped->blocks.items[i].hints & HINT_LEAPS)
            leaps = count_add(leaps, blocks[i]);
    return text_equal(mapped->name, "main") ? 0 : leaps;
}

static void hear_function(SourceCounter *counter, Runner *runner)
{
    Arena scratch = {0};
    Host host;

    host.blocks = expand(&scratch, runner->mapped, runner->function, &host.flow);
    hear_witnesses(counter, runner->mapped,
                   host.blocks && block_graph_make(&scratch, runner->mapped, &host.graph) ? &host
                                                                                          : NULL);
    runner->leaps = count_leaps(runner->mapped, host.blocks);
    counter->arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
}

static void add_slack(SourceCounter *counter, const Runners *runners)
{
    const ProgramMap *map = counter->index->map;
    uint64_t leaps = 0;

    for (size_t i = 0; i < runners->count; i++)
        leaps = count_add(leaps, runners->items[i].leaps);

    const bool *doubted = leaps ? early_ends_find(counter->arena, map, runners) : NULL;
    for (size_t i = 0; doubted && i < map->functions.count; i++) {
        for (size_t j = 0; doubted[i] && j < map->functions.items[i].witnesses.count; j++) {
            SourceCounts *source =
                owner_of(counter, map->functions.items[i].witnesses.items[j].source);

            if (source)
                source->slack = as_count(leaps);
        }
    }
}

/* Lists in `strangers` the ids of the functions that ran in a form that the map lacks. */
static void hear_profile(SourceCounter *counter, Table *strangers)
{
    const Profile *profile = counter->profile;
    Runners runners = {0};

    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        const MappedFunction *mapped = map_index_find(counter->index, profile, function);
        bool ran = function_weight(function) || function_is_marked(function);
        Runner *runner = mapped && mapped->by_llvm ? ARRAY_ADD(counter->arena, &runners) : NULL;

        if (runner)
            *runner = (Runner){function, .mapped = mapped};
        if (runner && ran)
            hear_function(counter, runner);
        else if (mapped && ran && table_add(counter->arena, &counter->by_id, function->id, i))
            note_inlined_lines(counter, mapped);
        else if (ran && !function_is_context_sensitive(profile, function))
            table_add_once(counter->arena, strangers, function->id, 0);
    }
    add_slack(counter, &runners);
}

bool source_counter_make(Arena *arena, const Profile *profile, const MapIndex *index,
                         SourceCounter *counter)
{
    const ProgramMap *map = index->map;
    Table callers = {0}, strangers = {0};

    *counter = (SourceCounter){arena, profile, .index = index};
    for (size_t i = 0; i < map->sources.count; i++)
        if (!add_source(counter, &map->sources.items[i], &callers))
            return false;
    hear_profile(counter, &strangers);
    for (size_t i = 0; i < map->functions.count; i++)
        if (map->functions.items[i].left || table_has(&strangers, map->functions.items[i].id))
            hear_witnesses(counter, &map->functions.items[i], NULL);
    return !arena->exhausted;
}

/* Takes the ways of each branch whose witnesses saw all runs of its block. A block's edges stand
 * together. Returns whether there was one. */
static bool believe_ways(SourceCounts *source)
{
    const MappedFunction *graph = source->flow.graph;
    bool any = false;

    for (size_t i = 0; i + 1 < graph->edges.count; i++) {
        uint32_t block = graph->edges.items[i].from;
        const int64_t *ways = source->ways[block];
        int64_t *edges = &source->flow.edges[i];

        if (graph->edges.items[i + 1].from == block &&
            source->marks[block] & SOURCE_WAYS_WITNESSED && edges[0] == COUNT_UNKNOWN &&
            edges[1] == COUNT_UNKNOWN && ways[0] + ways[1] == source->flow.blocks[block]) {
            memcpy(edges, ways, 2 * sizeof *edges);
            any = true;
        }
    }
    return any;
}

static void complete(SourceCounter *counter, SourceCounts *source)
{
    int round = 0;

    do {
        Arena scratch = {0};

        counter->arena->exhausted |= !partial_flow_complete(&scratch, &source->flow);
        arena_free(&scratch);
    } while (++round < MOST_ROUNDS && believe_ways(source));
}

static void forget_imprecise(SourceCounts *source)
{
    const MappedFunction *graph = source->flow.graph;

    for (size_t i = 0; i < graph->block_count + graph->edges.count; i++)
        if (source->flow.blocks[i] / LEAST_PRECISION < source->slack)
            source->flow.blocks[i] = COUNT_UNKNOWN;
}

/* A function that has no witness of its entry ran as often as the blocks that call it. */
static void solve(SourceCounter *counter, SourceCounts *source, int depth)
{
    int64_t calls = 0, slack = source->slack;

    if (source->is_solved || depth > LONGEST_CHAIN)
        return;
    source->is_solved = true;
    complete(counter, source);
    forget_imprecise(source);
    if (source->flow.blocks[BLOCK_ENTRY] != COUNT_UNKNOWN ||
        !(source->marks[BLOCK_ENTRY] & SOURCE_CALLED))
        return;
    for (size_t i = 0; i < source->callers.count; i++) {
        SourceBlock call = source->callers.items[i];
        SourceCounts *caller = owner_of(counter, call);

        if (caller)
            solve(counter, caller, depth + 1);
        if (!caller || caller->flow.blocks[call.block] == COUNT_UNKNOWN)
            return;
        calls = flow_add(calls, caller->flow.blocks[call.block]);
        slack = caller->slack > slack ? caller->slack : slack;
    }
    source->flow.blocks[BLOCK_ENTRY] = calls;
    source->slack = slack;
    complete(counter, source);
    forget_imprecise(source);
}

static void list(Arena *arena, SourceCountsList *sources, const SourceCounts *source)
{
    const SourceCounts **added = source ? ARRAY_ADD(arena, sources) : NULL;

    if (added)
        *added = source;
}

/* The lines of the counted graph, with no counts. NULL when the arena is exhausted. */
static SourceCounts *uncounted(Arena *arena, const MappedFunction *mapped)
{
    SourceCounts *source = arena_alloc(arena, 1, sizeof *source);
    MappedFunction *graph = arena_copy(arena, mapped, 1, sizeof *mapped);
    MappedLine *lines = arena_alloc(arena, mapped->lines.count, sizeof *lines);

    if (!source || !graph || !lines)
        return NULL;
    graph->lines.items = lines;
    graph->lines.count = 0;
    for (size_t i = 0; i < mapped->lines.count; i++) {
        const MappedLine *line = &mapped->lines.items[i];

        if (mapped->by_llvm ? text_equal(line->file, mapped->file) : is_own_line(mapped, line))
            lines[graph->lines.count++] = *line;
    }
    source->marks = arena_alloc(arena, mapped->block_count, 1);
    return source->marks && partial_flow_make(arena, graph, &source->flow) ? source : NULL;
}

/* Each object counts an inline function of C++ for itself. This adds the others' counters to the
 * function's, and is false if one of them has a graph of its own. */
static bool add_other_objects(const SourceCounter *counter, Function *function)
{
    Counters *sum = &function->counters[COUNTERS_FLOW];

    sum->items = arena_copy(counter->arena, sum->items, sum->count, sizeof *sum->items);
    for (size_t probe = 0, i;
         sum->items && table_next(&counter->by_id, function->id, &probe, &i);) {
        const Function *other = &counter->profile->functions.items[i];
        Counters more = other->counters[COUNTERS_FLOW];

        if (other->unit == function->unit || other->line_checksum != function->line_checksum ||
            !text_starts_with(function->name ? function->name : "", "_Z"))
            continue;
        if (other->hash != function->hash || more.count != sum->count)
            return false;
        for (size_t j = 0; j < sum->count; j++)
            sum->items[j] = count_add(sum->items[j], more.items[j]);
    }
    return sum->items;
}

static SourceCounts *counted_by_gcc(SourceCounter *counter, const MappedFunction *mapped,
                                    const Function *function)
{
    SourceCounts *source = uncounted(counter->arena, mapped);
    Flow flow;
    Function whole = *function;
    const uint64_t *blocks = source && add_other_objects(counter, &whole)
                                 ? expand(counter->arena, mapped, &whole, &flow)
                                 : NULL;

    for (size_t i = 0; blocks && i < source->flow.graph->lines.count; i++)
        if (table_has(&counter->inlined_lines, key_of_line(&source->flow.graph->lines.items[i])))
            return source;
    for (uint32_t block = 0; blocks && block < mapped->block_count; block++)
        source->flow.blocks[block] = as_count(blocks[block]);

    /* A count is negative where threads lost updates. The entry also has fake edges, to labels. */
    for (size_t i = 0; blocks && i < mapped->edges.count; i++) {
        source->flow.edges[i] = flow.edges[i] < 0 ? COUNT_UNKNOWN : flow.edges[i];
        if (mapped->edges.items[i].from == BLOCK_ENTRY && !mapped->edges.items[i].fake)
            source->flow.blocks[BLOCK_ENTRY] = source->flow.edges[i];
    }
    if (blocks)
        gcc_lines_judge(counter->arena, mapped, &source->flow, source->marks);
    return source;
}

SourceCountsList source_counts_in(SourceCounter *counter, const Function *function)
{
    const MappedFunction *mapped = map_index_find(counter->index, counter->profile, function);
    Arena *arena = counter->arena;
    SourceCountsList sources = {0};
    Table listed = {0};

    if (mapped && !mapped->by_llvm)
        list(arena, &sources, counted_by_gcc(counter, mapped, function));
    else if (mapped && !(mapped->witnesses.count && mapped->witnesses.items->block == BLOCK_ENTRY &&
                         owner_of(counter, mapped->witnesses.items->source)))
        list(arena, &sources, uncounted(arena, mapped));
    for (size_t i = 0; mapped && i < mapped->witnesses.count; i++) {
        SourceBlock block = mapped->witnesses.items[i].source;
        SourceCounts *source = owner_of(counter, block);

        if (source && !table_has(&listed, block.key) && table_add(arena, &listed, block.key, 0)) {
            solve(counter, source, 0);
            list(arena, &sources, source);
        }
    }
    return sources;
}
