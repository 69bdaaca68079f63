#include "base/cursor.h"

#include <inttypes.h>
#include <zlib.h>

Cursor cursor_over(Bytes bytes, Error *error)
{
    return (Cursor){.data = bytes.data, .end = bytes.size, .error = error};
}

void cursor_report_shortage(Error *error, size_t at, size_t left, uint64_t count, size_t size,
                            const char *what)
{
    uint64_t wanted;

    if (__builtin_mul_overflow(count, size, &wanted))
        wanted = UINT64_MAX;
    error_set(error, ERROR_FAILED,
              "at offset %zu: wanted %" PRIu64 " bytes for %s, found %zu; "
              "the file is cut short or damaged",
              at, wanted, what, left);
}

bool cursor_inflate(const Cursor *packed, uint64_t size, uint64_t *budget, const char *what,
                    Buffer *plain)
{
    enum { BEST_RATIO = 1032 };
    Bytes bytes = cursor_rest(packed);
    uint64_t most = BEST_RATIO * (uint64_t)bytes.size;

    most = most < *budget ? most : *budget;
    if (size > most)
        return CURSOR_FAIL(packed,
                           "wanted %s that unpack to at most %" PRIu64 " bytes, found %" PRIu64,
                           what, most, size);
    *budget -= size;

    uint8_t *room = buffer_extend(plain, size);
    uLongf unpacked = size;
    int status = room ? uncompress(room, &unpacked, bytes.data, bytes.size) : Z_MEM_ERROR;
    if (status == Z_MEM_ERROR)
        return FAIL_MEMORY(packed->error);
    return (status == Z_OK && unpacked == size) ||
           CURSOR_FAIL(packed, "wanted compressed %s, found damaged data", what);
}

Bytes cursor_rest(const Cursor *cursor)
{
    return (Bytes){cursor->data + cursor->at, cursor_left(cursor)};
}

bool cursor_seek(Cursor *cursor, uint64_t offset, const char *what)
{
    if (offset > cursor->end)
        return CURSOR_FAIL_AT(cursor, cursor->end,
                              "wanted %s at offset %" PRIu64 ", found the end; "
                              "the file is cut short or damaged",
                              what, offset);
    cursor->at = offset;
    return true;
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
    cursor_drain_u64(&part, *values);
    return true;
}
