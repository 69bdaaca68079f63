/* Bytes being written. A zeroed Buffer is empty; a failed allocation is sticky. */
#ifndef HONE_BASE_BUFFER_H
#define HONE_BASE_BUFFER_H

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool exhausted;
} Buffer;

void buffer_add(Buffer *buffer, const void *data, size_t size);
void buffer_zeros(Buffer *buffer, size_t size);
/* Pads with zeros to a multiple of `alignment`. */
void buffer_align(Buffer *buffer, size_t alignment);
/* Integers are little-endian, `width` bytes long. */
void buffer_integer(Buffer *buffer, uint64_t value, size_t width);
/* Overwrites an integer that was written earlier. */
void buffer_patch(Buffer *buffer, size_t offset, uint64_t value, size_t width);
void buffer_text(Buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_format(Buffer *buffer, const char *format, ...);

/* These move the contents to `arena` and free the buffer. Exhaustion passes to the arena. */
const char *buffer_into_text(Buffer *buffer, Arena *arena);
Bytes buffer_into_bytes(Buffer *buffer, Arena *arena);
void buffer_free(Buffer *buffer);

Bytes bytes_of_text(const char *text);
bool bytes_start_with(Bytes bytes, const void *prefix, size_t size);

#endif
