#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint8_t *buffer_grow(Buffer *buffer, size_t size)
{
    if (buffer->exhausted || size > SIZE_MAX / 4 - buffer->size) {
        buffer->exhausted = true;
        return NULL;
    }
    if (!buffer->data || buffer->size + size >= buffer->capacity) {
        size_t capacity = 2 * (buffer->size + size) + 64;
        uint8_t *data = realloc(buffer->data, capacity);

        if (!data) {
            buffer->exhausted = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void buffer_add(Buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_extend(buffer, size);

    if (room && size)
        memcpy(room, data, size);
}

void buffer_zeros(Buffer *buffer, size_t size)
{
    uint8_t *room = buffer_extend(buffer, size);

    if (room)
        memset(room, 0, size);
}

void buffer_align(Buffer *buffer, size_t alignment)
{
    buffer_zeros(buffer, (alignment - buffer->size % alignment) % alignment);
}

void buffer_patch(Buffer *buffer, size_t offset, uint64_t value, size_t width)
{
    if (buffer->exhausted)
        return;
    for (size_t i = 0; i < width; i++)
        buffer->data[offset + i] = (uint8_t)(value >> (8 * i));
}

void buffer_uleb128(Buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_integer(buffer, value | 0x80, 1);
    buffer_integer(buffer, value, 1);
}

void buffer_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    uint8_t *room = buffer_extend(buffer, length < 0 ? SIZE_MAX : (size_t)length);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf((char *)room, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

const char *buffer_into_text(Buffer *buffer, Arena *arena)
{
    arena->exhausted |= buffer->exhausted;

    const char *text = arena_text_n(arena, (const char *)buffer->data, buffer->size);
    buffer_free(buffer);
    return text;
}

Bytes buffer_into_bytes(Buffer *buffer, Arena *arena)
{
    uint8_t *end = buffer_extend(buffer, 1);

    if (end)
        *end = 0;
    if (!end || !arena_adopt(arena, buffer->data)) {
        arena->exhausted = true;
        buffer_free(buffer);
        return bytes_of_text("");
    }

    Bytes bytes = {buffer->data, buffer->size - 1};
    *buffer = (Buffer){0};
    return bytes;
}

Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->data, buffer->size};
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}

Bytes bytes_of_text(const char *text)
{
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

int bytes_compare(Bytes a, Bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

const char *bytes_as_hex(Arena *arena, Bytes bytes)
{
    Buffer hex = {0};

    for (size_t i = 0; i < bytes.size; i++)
        buffer_format(&hex, "%02x", bytes.data[i]);
    return buffer_into_text(&hex, arena);
}

bool bytes_start_with(Bytes bytes, const void *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}
