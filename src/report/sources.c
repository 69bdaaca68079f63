#include "report/sources.h"

#include "base/file.h"
#include "base/lines.h"

enum { LARGEST_SOURCE = 64 << 20 };

static void read_source(Arena *arena, SourceFile *source)
{
    struct stat status;
    Bytes text, line;

    if (stat(source->path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_SOURCE || !file_read(arena, source->path, &text, &(Error){0}))
        return;

    Lines lines = lines_over(arena, text);
    for (const uint8_t *start = lines.rest.data; lines_next(&lines, &line);
         start = lines.rest.data) {
        Bytes *added = ARRAY_ADD(arena, &source->lines);

        if (added)
            *added = (Bytes){start, line.size ? (size_t)(line.data - start) + line.size : 0};
    }
}

const char *source_line_indented(Arena *arena, Sources *sources, const char *path, size_t number)
{
    size_t index = 0;

    if (!number)
        return NULL;
    while (index < sources->count && !text_equal(sources->items[index].path, path))
        index++;
    if (index == sources->count) {
        if (!ARRAY_ADD(arena, sources))
            return NULL;
        sources->items[index].path = path;
        read_source(arena, &sources->items[index]);
    }

    const SourceFile *source = &sources->items[index];
    if (number > source->lines.count)
        return NULL;
    return arena_text_n(arena, (const char *)source->lines.items[number - 1].data,
                        source->lines.items[number - 1].size);
}

const char *source_line(Arena *arena, Sources *sources, const char *path, size_t number)
{
    const char *line = source_line_indented(arena, sources, path, number);

    return line ? (const char *)bytes_trim(bytes_of_text(line)).data : NULL;
}
