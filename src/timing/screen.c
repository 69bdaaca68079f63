#include "timing/screen.h"

#include "base/escapes.h"

enum { DELETE = 0x7f };

static void put(Screen *screen, uint8_t byte, size_t offset)
{
    buffer_add(&screen->line, &byte, 1);
    buffer_add(&screen->offsets, &offset, sizeof offset);
    screen->line.exhausted |= screen->offsets.exhausted;
    screen->kept = screen->line.size;
}

static bool starts_character(const Screen *screen, size_t at)
{
    return (screen->line.data[at] & 0xc0) != 0x80;
}

static void move_back(Screen *screen, size_t columns)
{
    while (screen->kept && columns)
        columns -= starts_character(screen, --screen->kept);
}

/* A move to the right leaves a gap, whose width is of no interest. */
static void move_to(Screen *screen, size_t column)
{
    size_t at = 0;

    for (; at < screen->kept && (column || !starts_character(screen, at)); at++)
        column -= starts_character(screen, at);
    screen->kept = at;
    if (column)
        put(screen, ' ', screen->at);
}

static void obey(Screen *screen, Escape escape)
{
    size_t count = escape.parameter ? escape.parameter : 1;
    uint8_t command = escape.command;

    if (!command)
        return;
    if (command == (escape.is_control ? 's' : '7'))
        screen->saved = screen->kept;
    else if (command == (escape.is_control ? 'u' : '8'))
        screen->kept = screen->saved < screen->kept ? screen->saved : screen->kept;
    else if (strchr(escape.is_control ? "ABEFHdf" : "DEMc", command))
        screen->kept = 0;
    else if (escape.is_control && command == 'D')
        move_back(screen, count);
    else if (escape.is_control && command == 'G')
        move_to(screen, count - 1);
    else if (escape.is_control && command == 'C')
        move_to(screen, SIZE_MAX);
}

/* A line is given out when the cursor goes back, before anything is written over it. */
bool screen_next_line(Screen *screen)
{
    bool written = false;

    while (screen->at < screen->output.size && !screen->line.exhausted) {
        if (screen->kept < screen->line.size && written)
            break;
        screen->line.size = screen->kept;
        screen->offsets.size = screen->kept * sizeof(size_t);

        Escape escape = escape_at(screen->output, screen->at);
        uint8_t byte = screen->output.data[screen->at];
        if (escape.size) {
            obey(screen, escape);
        } else if (byte && strchr("\n\r\v\f", byte)) {
            screen->kept = 0;
        } else if (byte == '\b') {
            move_back(screen, 1);
        } else if (byte == '\t' || (byte >= ' ' && byte != DELETE)) {
            put(screen, byte, screen->at);
            written = true;
        }
        screen->at += escape.size ? escape.size : 1;
    }
    buffer_zeros(&screen->line, 1);
    if (screen->line.exhausted)
        return false;
    screen->line.size--;
    return written;
}

void screen_free(Screen *screen)
{
    buffer_free(&screen->line);
    buffer_free(&screen->offsets);
}
