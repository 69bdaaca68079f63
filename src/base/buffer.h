/* Bytes being written. A zeroed Buffer is empty; a failed allocation is sticky. */
#ifndef HONE_BASE_BUFFER_H
#define HONE_BASE_BUFFER_H

#include "base/arena.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool exhausted;
} Buffer;

uint8_t *buffer_grow(Buffer *buffer, size_t size);

/* Appends `size` undefined bytes, with room for a terminator, and returns them or NULL. */
static inline void *buffer_extend(Buffer *buffer, size_t size)
{
    if (size >= buffer->capacity - buffer->size || buffer->exhausted)
        return buffer_grow(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

/* A buffer also serves as an array that is emptied and refilled, or grows too large for ARRAY. */
#define BUFFER_ADD(buffer, type) ((type *)buffer_extend(buffer, sizeof(type)))
#define BUFFER_ITEMS(buffer, type) ((type *)(buffer)->data)
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))

void buffer_add(Buffer *buffer, const void *data, size_t size);
void buffer_zeros(Buffer *buffer, size_t size);
/* Pads with zeros to a multiple of `alignment`. */
void buffer_align(Buffer *buffer, size_t alignment);

/* Integers are little-endian, `width` bytes long. */
static inline void buffer_integer(Buffer *buffer, uint64_t value, size_t width)
{
    uint64_t word = htole64(value);
    void *room = buffer_extend(buffer, width);

    if (room)
        memcpy(room, &word, width);
}

/* Overwrites an integer that was written earlier. */
void buffer_patch(Buffer *buffer, size_t offset, uint64_t value, size_t width);
void buffer_uleb128(Buffer *buffer, uint64_t value);
void buffer_text(Buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_format(Buffer *buffer, const char *format, ...);

/* These move the contents to `arena` and free the buffer. Exhaustion passes to the arena. */
const char *buffer_into_text(Buffer *buffer, Arena *arena);
Bytes buffer_into_bytes(Buffer *buffer, Arena *arena);
/* Valid until the buffer changes. */
Bytes buffer_bytes(const Buffer *buffer);
void buffer_free(Buffer *buffer);

Bytes bytes_of_text(const char *text);
int bytes_compare(Bytes a, Bytes b);
const char *bytes_as_hex(Arena *arena, Bytes bytes);
bool bytes_start_with(Bytes bytes, const void *prefix, size_t size);

#endif
