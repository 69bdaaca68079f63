#include "cli/cli.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Whether `text` is "name" or "name=VALUE". */
static bool spells(const char *text, const char *name, const char **value)
{
    size_t length = strlen(name);

    if (strncmp(text, name, length) != 0 || (text[length] && text[length] != '='))
        return false;
    *value = text[length] ? text + length + 1 : NULL;
    return true;
}

/* Finds "--name", "--name=VALUE", "-x", "-x=VALUE" or "-xNUMBER". No other value may follow a
 * letter at once, since any word that begins with that letter would pass for the option. */
static const Option *find_option(const Option *options, const char *word, const char **value)
{
    for (; options->name; options++) {
        if (spells(word, options->name, value))
            return options;
        if (!options->letter || word[1] != options->letter)
            continue;
        if (spells(word + 2, "", value))
            return options;
        if (!word[2 + strspn(word + 2, "0123456789")]) {
            *value = word + 2;
            return options;
        }
    }
    return NULL;
}

static bool refuse_option(Cli *cli, const Option *options, const char *word)
{
    const Option *by_letter = NULL;
    const char *value;

    for (; options->name; options++) {
        if (spells(word, options->name + 1, &value))
            return FAIL_USAGE(&cli->error, "unknown option %s; write -%s, with two dashes", word,
                              word);
        if (options->letter && word[1] == options->letter)
            by_letter = options;
    }
    return by_letter
               ? FAIL_USAGE(&cli->error, "unknown option %s; for %s, write -%c VALUE, with a space",
                            word, by_letter->name, by_letter->letter)
               : FAIL_USAGE(&cli->error, "unknown option %s", word);
}

/* Unlike "-", "-1" and "-->". */
static bool looks_like_option(const char *word)
{
    return text_matches(word, LIST("-[a-zA-Z]*", "--[a-zA-Z]*"));
}

static bool take_option(Cli *cli, const Option *options, const char *const **argv)
{
    const char *word = **argv, *value = NULL;
    const Option *option = find_option(options, word, &value);

    if (!option)
        return refuse_option(cli, options, word);
    if (option->flag) {
        *option->flag = true;
        return !value || FAIL_USAGE(&cli->error, "%s takes no value", option->name);
    }
    if (!value) {
        value = *++*argv;
        if (value && looks_like_option(value))
            return FAIL_USAGE(&cli->error, "%s needs a value; if that is %s, write %s=%s",
                              option->name, value, option->name, shell_quote(&cli->arena, value));
    }
    if (!value || !*value || text_equal(value, "--"))
        return FAIL_USAGE(&cli->error, "%s needs a value", option->name);
    if (option->values)
        words_add(&cli->arena, option->values, value);
    else if (*option->value)
        return FAIL_USAGE(&cli->error, "%s is given twice", option->name);
    else
        *option->value = value;
    return true;
}

bool options_parse(Cli *cli, const char *const *argv, const Option *options, OperandRule rule,
                   Words *operands)
{
    bool ended = false;

    for (; *argv; argv++) {
        if (!ended && text_equal(*argv, "--")) {
            ended = true;
        } else if (!ended && text_equal(*argv, "--json")) {
            cli->json = true;
        } else if (!ended && text_matches(*argv, LIST("--help", "-h"))) {
            cli->wants_help = true;
            return FAIL_USAGE(&cli->error, "give %s alone", *argv);
        } else if (!ended && (*argv)[0] == '-' && (*argv)[1]) {
            if (!take_option(cli, options, &argv))
                return false;
        } else if (rule == OPERANDS_NONE) {
            return FAIL_USAGE(&cli->error,
                              "unexpected argument %s; put a command with spaces in quotes", *argv);
        } else {
            words_add(&cli->arena, operands, *argv);
            ended |= rule != OPERANDS_ANYWHERE;
        }
    }
    if (rule == OPERANDS_ARE_COMMAND && !operands->count)
        return FAIL_USAGE(&cli->error, "name the command to run after --");
    return arena_check(&cli->arena, &cli->error);
}

bool options_seconds(Cli *cli, const char *name, const char *text, double *seconds)
{
    char *end;

    if (!text)
        return true;
    *seconds = strtod(text, &end);
    return (!*end && isfinite(*seconds) && *seconds > 0) ||
           FAIL_USAGE(&cli->error, "%s wants a positive number of seconds, not %s", name, text);
}

bool options_share(Cli *cli, const char *name, const char *text, double *share)
{
    char *end;

    if (!text)
        return true;
    *share = strtod(text, &end);

    bool percent = text_equal(end, "%");
    *share /= percent ? 100 : 1;
    return (end != text && (percent || !*end) && *share >= 0 && *share <= 1) ||
           FAIL_USAGE(&cli->error, "%s wants a share such as 0.9 or 90%%, not %s", name, text);
}

bool options_id(Cli *cli, const char *name, const char *text, int64_t *id)
{
    char *end;

    if (!text)
        return true;
    errno = 0;
    *id = strtoll(text, &end, 10);
    return (!*end && !errno && *id > 0) ||
           FAIL_USAGE(&cli->error, "%s wants a number from `hone list`, not %s", name, text);
}

bool options_count(Cli *cli, const char *name, const char *text, size_t most, size_t *count)
{
    if (!text)
        return true;
    errno = 0;
    *count = strtoull(text, NULL, 10);
    if (text[strspn(text, "0123456789")] || errno)
        return FAIL_USAGE(&cli->error, "%s wants a whole number, not %s", name, text);
    return *count <= most ||
           FAIL_USAGE(&cli->error, "%s wants at most %zu, not %s", name, most, text);
}

bool options_rectify_method(Cli *cli, const char *text, RectifyMethod *method)
{
    *method = text_equal(text, "paper") ? RECTIFY_PAPER : RECTIFY_FLOW;
    return !text || text_equal(text, rectify_method_name(*method)) ||
           FAIL_USAGE(&cli->error, "--method wants flow or paper, not %s", text);
}

hone_options cli_profile_options(Cli *cli)
{
    hone_options options = api_options_for(&cli->progress);

    options.map_files = true;
    return options;
}
