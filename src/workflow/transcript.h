/* The steady parts of a text that the plain build writes in each run, and whether another build's
 * text has them too.
 *
 * The first run's text is the reference. Each later run of the plain build may show that a token
 * varies, or a whole line, or the order of the lines, or how many there are of some shape (see
 * tokens.h). Only that much is then left out. */
#ifndef HONE_WORKFLOW_TRANSCRIPT_H
#define HONE_WORKFLOW_TRANSCRIPT_H

#include "base/table.h"
#include "workflow/alignment.h"

/* A longer text is compared only as a whole. */
enum { TRANSCRIPT_MOST_BYTES = 64 << 20, TRANSCRIPT_MOST_LINES = 2000000 };

/* The tokens at one place in lines that come and go. */
typedef struct {
    uint64_t value; /* the hash of the first */
    bool varies;
} LooseColumn;

typedef struct {
    Arena *arena;
    Bytes text;
    OutputLines lines;
    uint8_t *marks; /* for each byte: what varies in the token or the line that starts there */
    bool any_order;
    Table loose_shapes, loose_places; /* of the lines that come and go */
    ARRAY(LooseColumn) loose_columns;
    Table loose_families; /* has an entry for each of those shapes in a family */
    size_t lessons;       /* how many runs have shown more to vary */
} Transcript;

/* Where a text departs from the steady parts. */
typedef struct {
    Bytes wanted, found; /* the first such line, on each side that has one */
    size_t line;         /* its number in the reference, or 0 */
    bool reordered;      /* it has the same lines or tokens, in another order */
    /* Every place, as a key that is the same from run to run. None if the texts agree. */
    ARRAY(uint64_t) places;
    Bytes excused; /* the first line in which a measurement was found and left out, if any */
} Departure;

typedef struct {
    size_t lines, lines_left_out;
    size_t tokens_left_out; /* of the other lines */
    bool any_order, has_loose_lines;
    bool whole;         /* nothing at all is left out */
    bool has_substance; /* more is steady than the labels of figures that vary */
} Steadiness;

bool transcript_fits(Bytes text);
/* The text must live as long as the arena. */
bool transcript_open(Arena *arena, Bytes text, Transcript *transcript, Error *error);
/* Leaves out the tokens around some offsets, which must ascend. */
void transcript_leave_out(Transcript *transcript, const size_t *offsets, size_t count);
bool transcript_learn(Transcript *transcript, Bytes again, Error *error);
/* A coarse measurement may have been the same in every plain run. If such tokens are all that
 * differs, they are left out from now on. `run_seconds` is the most that a run can have measured.
 */
bool transcript_compare(Transcript *transcript, Bytes other, double run_seconds, Arena *arena,
                        Departure *departure, Error *error);
Steadiness transcript_steadiness(Transcript *transcript);

#endif
