#include "toolchain/response_file.h"

#include "base/file.h"

#include <string.h>

enum { DEEPEST_RESPONSE_FILE = 32 };

static bool expand(Arena *arena, const char *argument, int depth, Words *words, Error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct stat status;
    Bytes text;

    /* A missing file is the compiler's to report, and a pipe can be read only once. */
    if (*argument != '@' || stat(argument + 1, &status) != 0 || !S_ISREG(status.st_mode)) {
        words_add(arena, words, argument);
        return true;
    }
    if (depth == DEEPEST_RESPONSE_FILE)
        return FAIL(error, "the response file %s includes itself", argument + 1);
    if (!file_read(arena, argument + 1, &text, error))
        return false;

    const char *at = (const char *)text.data;
    Words inner = {0};
    shell_split(arena, at + (text_starts_with(at, byte_order_mark) ? 3 : 0), &inner);
    for (size_t i = 0; i < inner.count; i++)
        if (!expand(arena, inner.items[i], depth + 1, words, error))
            return false;
    return true;
}

bool response_file_expand(Arena *arena, const char *argument, Words *words, Error *error)
{
    return expand(arena, argument, 0, words, error);
}

bool response_file_write(const char *path, const Words *arguments, bool escapes, Error *error)
{
    Buffer text = {0};

    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];

        for (const char *at = argument; *at; at++) {
            if (escapes && strchr(" \t\n\r\v\f'\"\\", *at))
                buffer_text(&text, "\\");
            buffer_add(&text, at, 1);
        }
        buffer_text(&text, escapes && !*argument ? "\"\"\n" : "\n");
    }

    bool ok = text.exhausted ? FAIL_MEMORY(error) : file_write(path, buffer_bytes(&text), error);
    buffer_free(&text);
    return ok;
}
