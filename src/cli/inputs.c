#include "cli/inputs.h"

#include "base/file.h"
#include "base/lines.h"
#include "profile/totals.h"

#include <stdlib.h>
#include <string.h>

bool inputs_add(Arena *arena, WeightedPaths *inputs, const char *path, double weight, Error *error)
{
    WeightedPath *added = ARRAY_ADD(arena, inputs);

    if (added)
        *added = (WeightedPath){path, weight};
    return arena_check(arena, error) && weight_of(weight, &(Weight){0}, error);
}

/* The path after a number and one of `separators`, or NULL. */
static const char *split_weight(const char *text, const char *separators, double *weight)
{
    char *end;

    *weight = strtod(text, &end);
    return end != text && *end && strchr(separators, *end) && end[1] ? end + 1 : NULL;
}

bool inputs_add_weighted(Arena *arena, WeightedPaths *inputs, const char *text, Error *error)
{
    double weight;
    const char *path = split_weight(text, ":", &weight);

    if (!path)
        return FAIL_USAGE(error, "--weight wants WEIGHT:PROFILE, such as 0.5:a.profraw, not %s",
                          text);
    return inputs_add(arena, inputs, path, weight, error) || FAIL_IN(error, "--weight %s", text);
}

/* llvm-profdata's lists have a comma after the weight. */
static bool add_line(Arena *arena, WeightedPaths *inputs, const char *line, Error *error)
{
    double weight;
    const char *path = file_exists(line) ? NULL : split_weight(line, ":,", &weight);

    if (!path)
        return inputs_add(arena, inputs, line, 1, error);
    if (path[-1] == ',' && split_weight(path, ":", &(double){0}) && !file_exists(path))
        return FAIL(error, "wanted a weight with a decimal point, found a comma in %s", line);
    return inputs_add(arena, inputs, path + strspn(path, " \t"), weight, error);
}

static bool add_lines(Arena *arena, WeightedPaths *inputs, const char *list, Bytes text,
                      Error *error)
{
    Lines lines = lines_over(arena, text);

    for (Bytes line; lines_next(&lines, &line);) {
        if (line.size && line.data[0] != '#' &&
            !add_line(arena, inputs, arena_text_n(arena, (const char *)line.data, line.size),
                      error))
            return FAIL_IN(error, "%s, line %zu", list, lines.number);
    }
    return true;
}

/* As `find -print0` writes them: nothing in a name is special. */
static bool add_terminated(Arena *arena, WeightedPaths *inputs, Bytes text, Error *error)
{
    const char *end = (const char *)text.data + text.size;

    for (const char *path = (const char *)text.data; path < end; path += strlen(path) + 1)
        if (*path && !inputs_add(arena, inputs, path, 1, error))
            return false;
    return true;
}

bool inputs_add_list(Arena *arena, WeightedPaths *inputs, const char *list, Error *error)
{
    bool from_stdin = text_equal(list, "-");
    const char *name = from_stdin ? "the list on stdin" : list;
    size_t before = inputs->count;
    Bytes text;

    if (!file_read(arena, from_stdin ? NULL : list, &text, error))
        return false;
    if (text.size && !text.data[text.size - 1] && !lines_are_utf16(text)
            ? !add_terminated(arena, inputs, text, error)
            : !add_lines(arena, inputs, name, text, error))
        return false;
    return inputs->count > before || FAIL(error, "%s names no profile", name);
}
