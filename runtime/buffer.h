/* Bytes that grow, in pages of their own: the runtime never calls malloc. */
#ifndef HONE_RUNTIME_BUFFER_H
#define HONE_RUNTIME_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* A zeroed one is empty. A failure is sticky. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} Buffer;

/* Adds that many zeros, and returns them or NULL. */
void *buffer_extend(Buffer *buffer, size_t size);
void buffer_add(Buffer *buffer, const void *bytes, size_t size);
void buffer_add_uleb128(Buffer *buffer, uint64_t number);
void buffer_free(Buffer *buffer);

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->data, buffer->size};
}

/* These move past what they read, and are false if it is not all there. */
bool bytes_take(Bytes *rest, uint64_t size, Bytes *part);
bool bytes_read_uleb128(Bytes *rest, uint64_t *number);

#endif
