#include "text.h"

#include "system.h"

static const char digits[] = "0123456789abcdef";

bool bytes_equal(const void *bytes, const void *others, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const char *)bytes)[i] != ((const char *)others)[i])
            return false;
    return true;
}

uint64_t bytes_digest(uint64_t start, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        start = scramble(start + 1 + ((const uint8_t *)bytes)[i]);
    return start;
}

size_t text_length(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

const char *text_after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

const char *text_find(const char *text, const char *part)
{
    for (; *text; text++)
        if (text_after(text, part))
            return text_after(text, part);
    return NULL;
}

bool text_is(const char *text, const char *other)
{
    const char *rest = text_after(text, other);

    return rest && !*rest;
}

bool text_has_suffix(const char *text, const char *suffix)
{
    size_t length = text_length(text), wanted = text_length(suffix);

    return length >= wanted && text_is(text + length - wanted, suffix);
}

bool text_append(char *room, size_t size, const char *text)
{
    size_t length = text_length(room);

    while (*text && length + 1 < size)
        room[length++] = *text++;
    room[length] = 0;
    return !*text;
}

bool text_append_number(char *room, size_t size, uint64_t number, unsigned base, unsigned width)
{
    char spelled[21] = {0};
    char *end = spelled + sizeof spelled - 1, *start = end;

    do {
        *--start = digits[number % base];
        number /= base;
    } while (number || end - start < width);
    return text_append(room, size, start);
}

bool text_read_number(const char **text, unsigned base, uint64_t *number)
{
    const char *start = *text;

    for (*number = 0;; ++*text) {
        unsigned digit = 0;

        while (digit < base && digits[digit] != **text)
            digit++;
        if (digit == base)
            return *text != start;
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit, number))
            return false;
    }
}
