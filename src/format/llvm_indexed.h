/* Indexed profiles, which Clang reads (LLVM's InstrProf.h and OnDiskHashTable.h): a header, a
 * summary of the whole program's counts, chains of records by name, the chains' offsets, and then
 * binary ids, vtable names and temporal traces.
 *
 * Hone appends its note, the note's size, and a mark. */
#ifndef HONE_FORMAT_LLVM_INDEXED_H
#define HONE_FORMAT_LLVM_INDEXED_H

#include "format/llvm_shared.h"

#define INDEXED_MAGIC "\xfflprofi\x81"
#define INDEXED_NOTE_MARK "HONEMETA"

/* The header ends in an offset for each section that its version has. */
typedef enum {
    SECTION_TABLE,
    SECTION_MEMPROF,
    SECTION_BINARY_IDS,
    SECTION_TRACES,
    SECTION_VTABLE_NAMES,
    SECTION_COUNT,
} Section;

static inline size_t indexed_section_count(unsigned version)
{
    return 1U + (version >= INDEXED_MEMPROF) + (version >= INDEXED_BINARY_IDS) +
           (version >= INDEXED_TRACES) + (version >= INDEXED_VTABLES);
}

#endif
