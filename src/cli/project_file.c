#include "cli/cli.h"

#include "base/file.h"
#include "base/lines.h"

static bool is_set(const Option *option)
{
    return option->flag     ? *option->flag
           : option->values ? option->values->count > 0
                            : *option->value != NULL;
}

static const char *trimmed(Arena *arena, const uint8_t *start, const uint8_t *end)
{
    Bytes text = bytes_trim((Bytes){start, (size_t)(end - start)});

    return arena_text_n(arena, (const char *)text.data, text.size);
}

/* `given` tells which options the command line has set. */
static bool take_line(Cli *cli, Bytes line, const Option *options, const bool *given)
{
    const uint8_t *sign = memchr(line.data, '=', line.size);

    if (!sign || memchr(line.data, 0, line.size))
        return FAIL(&cli->error, "wanted NAME = VALUE, such as `build = make`");

    const char *name = trimmed(&cli->arena, line.data, sign),
               *value = trimmed(&cli->arena, sign + 1, line.data + line.size);
    const Option *option = options;
    while (option->name && !text_equal(option->name + strlen("--"), name))
        option++;
    if (!option->name)
        return FAIL(&cli->error,
                    "unknown name %s; `hone optimize --help` has them, after their dashes", name);
    if (option->flag ? !text_matches(value, LIST("yes", "no")) : !*value)
        return FAIL(&cli->error, "%s wants %s", name, option->flag ? "yes or no" : "a value");
    if (given[option - options])
        return true;
    if (option->flag)
        *option->flag = text_equal(value, "yes");
    else if (option->values)
        words_add(&cli->arena, option->values, value);
    else if (*option->value)
        return FAIL(&cli->error, "%s is given twice; join commands with &&", name);
    else
        *option->value = value;
    return true;
}

bool options_from_project(Cli *cli, const Option *options)
{
    size_t count = 0;
    Bytes text;

    if (!file_exists(PROJECT_FILE))
        return true;
    while (options[count].name)
        count++;

    bool *given = arena_alloc(&cli->arena, count, sizeof *given);
    if (!given)
        return FAIL_MEMORY(&cli->error);
    for (size_t i = 0; i < count; i++)
        given[i] = is_set(&options[i]);
    if (!file_read(&cli->arena, PROJECT_FILE, &text, &cli->error))
        return false;

    Lines lines = lines_over(&cli->arena, text);
    for (Bytes line; lines_next(&lines, &line);)
        if (line.size && line.data[0] != '#' && !take_line(cli, line, options, given))
            return FAIL_IN(&cli->error, PROJECT_FILE ", line %zu", lines.number);

    Words taken = {0};
    for (size_t i = 0; i < count; i++)
        if (!given[i] && is_set(&options[i]))
            words_add(&cli->arena, &taken, options[i].name + strlen("--"));
    if (taken.count)
        progress_tell(&cli->progress, PROGRESS_NOTE, "from " PROJECT_FILE ": %s",
                      words_join(&cli->arena, &taken, ", "));
    return arena_check(&cli->arena, &cli->error);
}
