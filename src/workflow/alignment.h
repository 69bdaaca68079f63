/* Pairing the lines of two outputs, in time that grows with their size. There is no one right way,
 * so there are several to try. */
#ifndef HONE_WORKFLOW_ALIGNMENT_H
#define HONE_WORKFLOW_ALIGNMENT_H

#include "base/buffer.h"

typedef struct {
    Bytes text;             /* with its ending */
    uint64_t layout, shape; /* see tokens.h; set by output_describe() */
    uint64_t families[2];   /* its layout with its first token, and with its last */
    uint32_t partner;       /* the index of the other side's line, plus one; or 0 */
    bool apart;             /* it takes no partner */
} OutputLine;

typedef struct {
    OutputLine *items;
    size_t count;
    bool described;
} OutputLines;

typedef enum {
    ALIGN_BY_PLACE,   /* for the same number of lines in the same order */
    ALIGN_BY_SHAPE,   /* for lines that come and go, or that differ in more than their numbers */
    ALIGN_BY_CONTENT, /* for lines in any order */
    ALIGNMENTS
} Alignment;

/* A line ends in a newline, or in the carriage return of a progress line. */
size_t output_count_lines(Bytes text);
bool output_split(Arena *arena, Bytes text, OutputLines *lines, Error *error);
void output_describe(OutputLines *lines);
/* Sets the partners. Lines are left over on one side at most. */
bool output_align(OutputLines *const sides[2], Alignment alignment, Error *error);

#endif
