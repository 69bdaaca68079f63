/* DWARF expressions, which say where a frame keeps a register or a variable. libdw decodes them,
 * and offers no way to run one. */
#ifndef HONE_PAUSE_EXPRESSION_H
#define HONE_PAUSE_EXPRESSION_H

#include "pause/processor.h"

#include <elfutils/libdw.h>

typedef struct Surroundings {
    const Memory *memory;
    const Registers *registers;
    uint64_t bias;              /* the process's addresses less the file's */
    uint64_t cfa, frame_base;   /* 0 if unknown */
    Dwarf_Attribute *attribute; /* that holds the expression; NULL in unwind tables */
    /* May be NULL. What a register held when the function was entered. */
    bool (*entry_value)(const struct Surroundings *surroundings, uint64_t number, uint64_t *value);
    const void *context;
} Surroundings;

typedef struct {
    uint64_t number;
    bool is_value; /* and not the address of one */
} Location;

/* False if it needs something unknown. Pieces are the caller's to split. */
bool expression_run(const Surroundings *surroundings, const Dwarf_Op *operations, size_t count,
                    Location *location);
/* The number of the register that is all of an expression. */
bool expression_register(const Dwarf_Op *operations, size_t count, uint64_t *number);

#endif
