#include "analysis/gcc_lines.h"

enum { MOST_EMPTY_BLOCKS = 4 };

typedef struct {
    uint32_t ways_in, ways_out; /* that are not fake */
    uint32_t previous, next;    /* where one of each comes from and leads */
    bool calls;
    const MappedLine *last; /* may be one of an inlined function */
    uint32_t line;          /* the last of its function's own, or 0 */
    uint32_t reached;       /* how far down the source a path has come when it leaves the block */
    uint32_t highest;       /* the least line from which a way here ran, or 0 */
} Note;

static void take_notes(const MappedFunction *function, Note *notes)
{
    for (size_t i = 0; i < function->lines.count; i++)
        notes[function->lines.items[i].block].last = &function->lines.items[i];
    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];

        notes[edge->from].calls |= edge->fake;
        if (!edge->fake) {
            notes[edge->from].ways_out++;
            notes[edge->from].next = edge->to;
            notes[edge->to].ways_in++;
            notes[edge->to].previous = edge->from;
        }
    }
}

/* Whether it is the line of a test or a call that ends the block. */
static bool ends_block(const Note *note, const MappedLine *line)
{
    return (note->calls || note->ways_out > 1) && note->last->line == line->line &&
           note->last->file == line->file;
}

/* Passes over blocks without a line that just lead on. */
static Note *note_reached(Note *notes, uint32_t block)
{
    for (int i = 0; i < MOST_EMPTY_BLOCKS && !notes[block].line && notes[block].ways_out == 1; i++)
        block = notes[block].next;
    return &notes[block];
}

/* Where GCC knows how a test will come out on one path, it leads that path straight to the outcome.
 * Such a test then shares an outcome with a line that is above it or, with -g, with a block that
 * has its line and does not test. */
static void mark_bypassed(const PartialFlow *flow, Note *notes, uint8_t *marks)
{
    const MappedFunction *function = flow->graph;

    for (uint32_t block = BLOCK_FIRST; block < function->block_count; block++) {
        Note *note = &notes[block];

        note->reached = note->line ? note->line : note[-1].reached;
        if (note->line && note->ways_out == 1 && !note->calls &&
            notes[note->previous].line != note->line)
            note->reached--;
    }
    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];
        uint32_t line = notes[edge->from].reached;
        Note *to = note_reached(notes, edge->to);

        if (line && flow->edges[i] && !edge->fake && (!to->highest || line < to->highest))
            to->highest = line;
    }
    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];
        uint32_t above = note_reached(notes, edge->to)->highest;

        if (marks[edge->from] && above && above < notes[edge->from].line)
            marks[edge->from] = SOURCE_BYPASSED;
    }
}

/* With -g, a block that GCC empties leaves its lines at the start of the block where paths join, so
 * only the line that ends such a block is sure to be its own. A bypassed test was at a join too. */
static void drop_strays(Arena *arena, PartialFlow *flow, const Note *notes, const uint8_t *marks)
{
    MappedFunction *graph = arena_copy(arena, flow->graph, 1, sizeof *graph);
    MappedLine *lines = arena_alloc(arena, flow->graph->lines.count, sizeof *lines);

    if (!graph || !lines)
        return;
    graph->lines.items = lines;
    graph->lines.count = 0;
    for (size_t i = 0; i < flow->graph->lines.count; i++) {
        const MappedLine *line = &flow->graph->lines.items[i];
        const Note *note = &notes[line->block];

        if ((note->ways_in < 2 && marks[line->block] != SOURCE_BYPASSED) || ends_block(note, line))
            lines[graph->lines.count++] = *line;
    }
    flow->graph = graph;
}

void gcc_lines_judge(Arena *arena, const MappedFunction *function, PartialFlow *flow,
                     uint8_t *marks)
{
    Note *notes = arena_alloc(arena, function->block_count, sizeof *notes);

    if (!notes)
        return;
    take_notes(function, notes);
    for (size_t i = 0; i < flow->graph->lines.count; i++)
        notes[flow->graph->lines.items[i].block].line = flow->graph->lines.items[i].line;

    /* The second way out of a call is that of an exception. */
    for (uint32_t block = BLOCK_FIRST; block < function->block_count; block++)
        if (notes[block].ways_out > 1 && !notes[block].calls && notes[block].last &&
            notes[block].last->line == notes[block].line)
            marks[block] = SOURCE_BRANCHES;
    mark_bypassed(flow, notes, marks);
    drop_strays(arena, flow, notes, marks);
}
