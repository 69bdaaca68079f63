#include "buffer.h"

#include "system.h"
#include "text.h"

#include <sys/mman.h>

enum { LEAST_CAPACITY = 1 << 18, MOST_BITS = 40 };

static bool grow(Buffer *buffer, size_t wanted)
{
    size_t capacity = round_up(2 * wanted, LEAST_CAPACITY);
    long moved = buffer->data
                     ? SYSTEM(mremap, buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE)
                     : (long)system_allocate(NULL, capacity);

    if (moved <= 0)
        return false;
    buffer->data = (uint8_t *)moved; /* NOLINT(performance-no-int-to-ptr) */
    buffer->capacity = capacity;
    return true;
}

void *buffer_extend(Buffer *buffer, size_t size)
{
    size_t start = buffer->size;

    if (!buffer->failed && (!buffer->data || size > buffer->capacity - start))
        buffer->failed = size >> MOST_BITS || !grow(buffer, start + size + 1);
    if (buffer->failed)
        return NULL;
    buffer->size += size;
    return buffer->data + start;
}

void buffer_add(Buffer *buffer, const void *bytes, size_t size)
{
    void *room = buffer_extend(buffer, size);

    if (room)
        memcpy(room, bytes, size);
}

void buffer_add_uleb128(Buffer *buffer, uint64_t number)
{
    for (uint8_t *byte; (byte = buffer_extend(buffer, 1)); number >>= 7) {
        *byte = (uint8_t)(number < 0x80 ? number : number | 0x80);
        if (number < 0x80)
            break;
    }
}

void buffer_free(Buffer *buffer)
{
    if (buffer->data)
        SYSTEM(munmap, buffer->data, buffer->capacity);
    *buffer = (Buffer){0};
}

bool bytes_take(Bytes *rest, uint64_t size, Bytes *part)
{
    if (size > rest->size)
        return false;
    *part = (Bytes){rest->data, size};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

bool bytes_read_uleb128(Bytes *rest, uint64_t *number)
{
    Bytes byte;

    *number = 0;
    for (unsigned shift = 0; shift < 64 && bytes_take(rest, 1, &byte); shift += 7) {
        *number |= (uint64_t)(*byte.data & 0x7f) << shift;
        if (*byte.data < 0x80)
            return true;
    }
    return false;
}
