/* Text profiles: ":flag" lines, then for each function its name, hash, number of counters and
 * counters, a line each, and then perhaps its bitmap and value sites. Lines that start with '#' are
 * comments; Hone keeps its note in one. */
#ifndef HONE_FORMAT_LLVM_TEXT_H
#define HONE_FORMAT_LLVM_TEXT_H

#include "format/llvm_shared.h"

#define TEXT_NOTE_START "# hone: "
#define TEXT_UNKNOWN_TARGET "** External Symbol **"

typedef struct {
    const char *line;
    Trait trait;
} TextFlag;

/* The traces follow the last one's line. */
static const TextFlag text_flags[] = {
    {":csir", TRAIT_CONTEXT_SENSITIVE},
    {":entry_first", TRAIT_ENTRY_FIRST},
    {":instrument_loop_entries", TRAIT_LOOP_ENTRIES},
    {":single_byte_coverage", TRAIT_BYTE_COVERAGE},
    {":temporal_prof_traces", TRAIT_TEMPORAL},
};

/* Decimal, or hexadecimal after 0x. */
bool text_parse_number(Bytes text, uint64_t *value);

#endif
