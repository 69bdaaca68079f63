/* A value, as a programmer would write it. */
#ifndef HONE_PAUSE_VALUE_TEXT_H
#define HONE_PAUSE_VALUE_TEXT_H

#include "pause/memory.h"

#include <elfutils/libdw.h>

enum { VALUE_BYTES = 256 };

/* Its first bytes, of which the optimizer may have kept only some. Zeroed is unknown. */
typedef struct {
    uint8_t bytes[VALUE_BYTES];
    bool known[VALUE_BYTES];
} Value;

/* These drop what lies beyond VALUE_BYTES. */
void value_put(Value *value, size_t offset, const void *bytes, size_t size);
void value_load(Value *value, size_t offset, const Memory *memory, uint64_t address, size_t size);

/* What is unknown is "?". */
void value_describe(Buffer *out, const Memory *memory, Dwarf_Die *type, const Value *value);

#endif
