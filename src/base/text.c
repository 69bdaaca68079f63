#include "base/text.h"

#include "base/buffer.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

int text_compare(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_matches(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void words_add(Arena *arena, Words *words, const char *word)
{
    const char **slot = ARRAY_ADD(arena, words);

    if (slot)
        *slot = word;
}

void words_add_all(Arena *arena, Words *words, const char *const *list)
{
    for (; list && *list; list++)
        words_add(arena, words, *list);
}

void words_add_once(Arena *arena, Words *words, const char *word)
{
    if (!words_contain(words, word))
        words_add(arena, words, word);
}

bool words_contain(const Words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (text_equal(words->items[i], word))
            return true;
    return false;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void words_sort(Words *words)
{
    if (words->count)
        qsort((void *)words->items, words->count, sizeof *words->items, compare_words);
}

const char *words_join(Arena *arena, const Words *words, const char *separator)
{
    Buffer joined = {0};

    for (size_t i = 0; i < words->count; i++)
        buffer_format(&joined, "%s%s", i ? separator : "", words->items[i]);
    return buffer_into_text(&joined, arena);
}

const char *shell_quote(Arena *arena, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,/:@%";
    Buffer quoted = {0};

    if (*word && !word[strspn(word, plain)])
        return word;
    buffer_text(&quoted, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_text(&quoted, "'\\''");
        else
            buffer_add(&quoted, word, 1);
    }
    buffer_text(&quoted, "'");
    return buffer_into_text(&quoted, arena);
}

const char *shell_join(Arena *arena, const char *const *argv)
{
    Words quoted = {0};

    for (; *argv; argv++)
        words_add(arena, &quoted, shell_quote(arena, *argv));
    return words_join(arena, &quoted, " ");
}

void shell_split(Arena *arena, const char *text, Words *words)
{
    for (const char *at = text;;) {
        Buffer word = {0};
        char quote = 0;

        while (isspace((unsigned char)*at))
            at++;
        if (!*at)
            return;
        for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
            if (*at == '\\' && at[1])
                buffer_add(&word, ++at, 1);
            else if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                buffer_add(&word, at, 1);
        }
        words_add(arena, words, buffer_into_text(&word, arena));
    }
}
