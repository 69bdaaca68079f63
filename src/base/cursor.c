#include "base/cursor.h"

#include <inttypes.h>

Cursor cursor_over(Bytes bytes, Error *error)
{
    return (Cursor){bytes.data, 0, bytes.size, error};
}

size_t cursor_left(const Cursor *cursor)
{
    return cursor->end - cursor->at;
}

bool cursor_take(Cursor *cursor, uint64_t count, size_t size, const char *what, Cursor *part)
{
    uint64_t wanted;

    if (__builtin_mul_overflow(count, size, &wanted))
        wanted = UINT64_MAX;
    if (wanted > cursor_left(cursor))
        return CURSOR_FAIL(cursor,
                           "wanted %" PRIu64 " bytes for %s, found %zu; "
                           "the file is cut short or damaged",
                           wanted, what, cursor_left(cursor));
    if (part)
        *part = (Cursor){cursor->data, cursor->at, cursor->at + wanted, cursor->error};
    cursor->at += wanted;
    return true;
}

bool cursor_skip(Cursor *cursor, uint64_t size, const char *what)
{
    return cursor_take(cursor, size, 1, what, NULL);
}

bool cursor_bytes(Cursor *cursor, uint64_t size, const char *what, Bytes *bytes)
{
    if (!cursor_skip(cursor, size, what))
        return false;
    *bytes = (Bytes){cursor->data + cursor->at - size, size};
    return true;
}

static uint64_t little_endian(const uint8_t *data, size_t width)
{
    uint64_t value = 0;

    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)data[i] << (8 * i);
    return value;
}

bool cursor_integer(Cursor *cursor, size_t width, const char *what, uint64_t *value)
{
    Bytes bytes;

    if (!cursor_bytes(cursor, width, what, &bytes))
        return false;
    *value = little_endian(bytes.data, width);
    return true;
}

bool cursor_u32(Cursor *cursor, const char *what, uint32_t *value)
{
    uint64_t wide;

    if (!cursor_integer(cursor, 4, what, &wide))
        return false;
    *value = (uint32_t)wide;
    return true;
}

bool cursor_u64(Cursor *cursor, const char *what, uint64_t *value)
{
    return cursor_integer(cursor, 8, what, value);
}

bool cursor_uleb128(Cursor *cursor, const char *what, uint64_t *value)
{
    Cursor ahead = *cursor;

    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte;

        if (!cursor_integer(&ahead, 1, what, &byte))
            return false;
        *value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            *cursor = ahead;
            return true;
        }
    }
    return CURSOR_FAIL(cursor, "wanted %s, found a number longer than 64 bits", what);
}

bool cursor_u64_array(Cursor *cursor, Arena *arena, uint64_t count, const char *what,
                      uint64_t **values)
{
    Cursor part;

    if (!cursor_take(cursor, count, 8, what, &part))
        return false;
    *values = arena_alloc(arena, count, sizeof **values);
    if (!*values)
        return FAIL_MEMORY(cursor->error);
    for (size_t i = 0; i < count; i++)
        (*values)[i] = little_endian(part.data + part.at + 8 * i, 8);
    return true;
}
