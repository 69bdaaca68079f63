#include "base/lines.h"

bool lines_are_utf16(Bytes text)
{
    return bytes_start_with(text, "\xff\xfe", 2) || bytes_start_with(text, "\xfe\xff", 2);
}

static void add_utf8(Buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    buffer_integer(out, leads[tail] | code >> 6 * tail, 1);
    while (tail--)
        buffer_integer(out, 0x80 | (code >> 6 * tail & 0x3f), 1);
}

/* By hand, since iconv() loads a module for it, which the static wrapper cannot. */
static Bytes from_utf16(Arena *arena, Bytes text)
{
    size_t high = text.data[0] == 0xff;
    uint32_t pending = 0;
    Buffer out = {0};

    for (size_t at = 2; at + 1 < text.size; at += 2) {
        uint32_t unit = (uint32_t)text.data[at + high] << 8 | text.data[at + 1 - high];

        if (unit >> 10 == 0xd800 >> 10) {
            pending = 0x10000 + ((unit & 0x3ff) << 10);
        } else {
            add_utf8(&out, pending ? pending | (unit & 0x3ff) : unit);
            pending = 0;
        }
    }
    return buffer_into_bytes(&out, arena);
}

Lines lines_over(Arena *arena, Bytes text)
{
    if (lines_are_utf16(text))
        text = from_utf16(arena, text);
    else if (bytes_start_with(text, "\xef\xbb\xbf", 3))
        text = (Bytes){text.data + 3, text.size - 3};
    return (Lines){.rest = text};
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

Bytes bytes_trim(Bytes text)
{
    while (text.size && is_space(text.data[0]))
        text = (Bytes){text.data + 1, text.size - 1};
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

bool lines_next(Lines *lines, Bytes *line)
{
    const uint8_t *text = lines->rest.data;
    size_t size = lines->rest.size, end = 0;

    if (!size)
        return false;
    while (end < size && text[end] != '\n' && text[end] != '\r')
        end++;
    *line = bytes_trim((Bytes){text, end});
    end += (end < size) + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n');
    lines->rest = (Bytes){text + end, size - end};
    lines->number++;
    return true;
}
