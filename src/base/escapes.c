#include "base/escapes.h"

#include <ctype.h>

/* UTF-8 also spells "ESC c" as the two bytes LEAD and c + SHIFT, for c from '@' to '_'. */
enum { ESC = 0x1b, LEAD = 0xc2, SHIFT = 0x40, LARGEST_PARAMETER = 9999 };

/* The character after an ESC here, or 0. */
static uint8_t introduced(Bytes text, size_t at)
{
    if (at + 1 >= text.size)
        return 0;

    uint8_t next = text.data[at + 1];
    if (text.data[at] == LEAD && next >= '@' + SHIFT && next <= '_' + SHIFT)
        return next - SHIFT;
    return text.data[at] == ESC && next >= ' ' && next <= '~' ? next : 0;
}

static size_t end_of_string(Bytes text, size_t at)
{
    for (; at < text.size && text.data[at] != '\n'; at++) {
        if (text.data[at] == '\a')
            return at + 1;
        if (introduced(text, at) == '\\')
            return at + 2;
    }
    return at;
}

Escape escape_at(Bytes text, size_t at)
{
    uint8_t kind = introduced(text, at);
    Escape escape = {.is_control = kind == '['};
    size_t end = at + 1 + escape.is_control;

    if (!kind)
        return escape;
    if (strchr("]PX^_", kind))
        return (Escape){.size = end_of_string(text, at + 2) - at};
    if (!escape.is_control && kind >= '0')
        return (Escape){.size = 2, .command = kind};
    for (; end < text.size && isdigit(text.data[end]); end++)
        if (escape.parameter < LARGEST_PARAMETER)
            escape.parameter = 10 * escape.parameter + (text.data[end] - '0');

    uint8_t lowest_command = escape.is_control ? '@' : '0';
    while (end < text.size && text.data[end] >= ' ' && text.data[end] < lowest_command)
        end++;
    if (end < text.size && text.data[end] >= lowest_command && text.data[end] <= '~')
        escape.command = text.data[end++];
    escape.size = end - at;
    return escape;
}
