/* Finding the runs. A run never spans a call that might not come back, nor a loop. */
#include "prune.h"

#include "updates.h"

/* Keeps the search for the end of a branch linear. */
enum { LONGEST_DETOUR = 48 };

typedef struct {
    Block block;
    size_t ways_in;
    size_t first, last;       /* the runs at its start and its end */
    bool is_broken;           /* something in it may not come back */
    bool flows_on;            /* it surely ends in one of its successors */
    size_t search, ways_seen; /* for find_meeting() */
} Node;

typedef struct {
    Arena *arena;
    ARRAY(Node) nodes;
    Table index;
    Runs runs;
} Finder;

/* A volatile access may be meant to fault. LLVM says of malloc that it returns, but a program's own
 * may not. */
static bool may_not_return(Value instruction)
{
    if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
        return LLVMGetVolatile(instruction);
    if (!is_call(instruction))
        return false;

    Value callee = callee_of(instruction);
    return !callee ||
           !(LLVMGetIntrinsicID(callee) || is_update(instruction) ||
             calls_any(instruction, LIST("bcmp", "memcmp", "memchr", "strlen", "strcmp", "strncmp",
                                         "strchr"))) ||
           !has_attribute(callee, "willreturn") || !has_attribute(callee, "nounwind");
}

static unsigned way_count(const Node *node)
{
    return LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(node->block));
}

static Node *successor(const Finder *finder, const Node *node, unsigned way)
{
    size_t index = 0;

    index_find(&finder->index, LLVMGetSuccessor(LLVMGetBasicBlockTerminator(node->block), way),
               &index);
    return &finder->nodes.items[index];
}

static void add_node(void *context, Block block)
{
    Finder *finder = context;
    Value end = LLVMGetBasicBlockTerminator(block);
    Node node = {block, .first = NO_RUN,
                 .flows_on = LLVMIsABranchInst(end) || LLVMIsASwitchInst(end)};

    EACH_INSTRUCTION (instruction, block)
        node.is_broken |= may_not_return(instruction);
    index_add(finder->arena, &finder->index, block, finder->nodes.count);
    APPEND(finder->arena, &finder->nodes) = node;
}

/* The block that all ways out of `start` lead to, and no others do, with nothing between that
 * breaks a run. A block is passed only when all ways into it have been, which never happens in a
 * loop. */
static Node *find_meeting(Finder *finder, Node *start)
{
    size_t search = (size_t)(start - finder->nodes.items) + 1, open = 0, ready_count = 0;
    Node *ready[LONGEST_DETOUR];

    for (Node *node = start, **next = ready;; node = *next++) {
        if (node != start && open == 1)
            return node;
        if (!node->flows_on || (node != start && node->is_broken) ||
            way_count(node) > LONGEST_DETOUR)
            return NULL;
        open -= node != start;
        for (unsigned way = 0; way < way_count(node); way++) {
            Node *to = successor(finder, node, way);

            open += to->search != search;
            to->ways_seen = to->search == search ? to->ways_seen + 1 : 1;
            to->search = search;
            if (to <= start || ready_count == LONGEST_DETOUR)
                return NULL;
            if (to->ways_seen == to->ways_in)
                ready[ready_count++] = to;
        }
        if (next == ready + ready_count)
            return NULL;
    }
}

static size_t new_run(Finder *finder)
{
    APPEND(finder->arena, &finder->runs) = (Run){.parent = NO_RUN};
    return finder->runs.count - 1;
}

static void read_node(Finder *finder, Node *node)
{
    if (node->first == NO_RUN)
        node->first = new_run(finder);
    node->last = node->first;
    EACH_INSTRUCTION (instruction, node->block) {
        if (is_update(instruction))
            APPEND(finder->arena, &finder->runs.items[node->last].updates) = instruction;
        else if (node->is_broken && may_not_return(instruction))
            node->last = new_run(finder);
    }

    Node *meeting = find_meeting(finder, node);
    if (meeting && meeting->first == NO_RUN)
        meeting->first = node->last;
    if (node->flows_on && way_count(node) > 1)
        APPEND(finder->arena, &finder->runs.items[node->last].forks) =
            (size_t)(node - finder->nodes.items);
}

/* How many of its arms have no count anyway; SIZE_MAX unless each way leads to a block of its own.
 */
static size_t count_bare_arms(const Finder *finder, const Node *fork, const bool *counted)
{
    size_t bare = 0;

    for (unsigned way = 0; way < way_count(fork); way++) {
        Node *arm = successor(finder, fork, way);
        size_t ways = 1;

        for (unsigned other = 0;
             arm->ways_in > 1 && arm->ways_in <= way_count(fork) && other < way_count(fork);
             other++)
            ways += other != way && successor(finder, fork, other) == arm;
        if (arm->ways_in != ways || arm->first <= fork->last)
            return SIZE_MAX;
        bare += !counted[arm->first];
    }
    return bare;
}

static const Node *find_fork(const Finder *finder, const Run *run, const bool *counted, size_t bare)
{
    for (size_t i = 0; i < run->forks.count; i++)
        if (count_bare_arms(finder, &finder->nodes.items[run->forks.items[i]], counted) == bare)
            return &finder->nodes.items[run->forks.items[i]];
    return NULL;
}

/* One bare arm may take over the run's update, which the other arms are then spared. */
static void find_sums(Finder *finder)
{
    Run *runs = finder->runs.items;
    bool *counted = NEW(finder->arena, bool, finder->runs.count);

    for (size_t run = finder->runs.count; run--;)
        counted[run] = runs[run].updates.count || find_fork(finder, &runs[run], counted, 0);
    for (size_t run = 0; run < finder->runs.count; run++) {
        const Node *fork = NULL;

        for (size_t bare = 0;
             !fork && bare <= 1 && (runs[run].updates.count || runs[run].parent != NO_RUN); bare++)
            fork = find_fork(finder, &runs[run], counted, bare);
        runs[run].is_sum = fork;
        for (unsigned way = 0; fork && way < way_count(fork); way++) {
            const Node *arm = successor(finder, fork, way);

            runs[arm->first].parent = run;
            runs[arm->first].arm = arm->block;
        }
    }
}

Runs runs_find(Arena *arena, Value function)
{
    Finder finder = {.arena = arena};

    shim_visit_in_order(function, add_node, &finder);
    for (size_t i = 0; i < finder.nodes.count; i++)
        for (unsigned way = 0; way < way_count(&finder.nodes.items[i]); way++)
            successor(&finder, &finder.nodes.items[i], way)->ways_in++;
    for (size_t i = 0; i < finder.nodes.count; i++)
        read_node(&finder, &finder.nodes.items[i]);
    find_sums(&finder);
    return finder.runs;
}
