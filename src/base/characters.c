#include "base/characters.h"

size_t character_length(const uint8_t *at)
{
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;

    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    uint8_t least = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t most = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < least || at[1] > most)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

/* A stray byte stands for itself, as it does on a terminal that is not set to UTF-8. */
static uint32_t read_character(const char *text, size_t *length)
{
    const uint8_t *at = (const uint8_t *)text;

    *length = character_length(at);
    if (*length < 2) {
        *length = 1;
        return *at;
    }

    uint32_t code = *at & (0x7fU >> *length);
    for (size_t i = 1; i < *length; i++)
        code = code << 6 | (at[i] & 0x3f);
    return code;
}

/* The C0 and C1 controls, the separators of lines, and the overrides of direction. */
static bool steers(uint32_t code)
{
    return (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code <= 0x9f) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void buffer_inert_text(Buffer *out, const char *text)
{
    for (size_t length; *text; text += length) {
        uint32_t code = read_character(text, &length);

        if (steers(code))
            buffer_format(out, length == 1 ? "\\x%02x" : "\\u%04x", code);
        else
            buffer_add(out, text, length);
    }
}

void buffer_inert_json(Buffer *out, const char *json, const char *also)
{
    const char *plain = json;

    for (size_t length; *json; json += length) {
        uint32_t code = read_character(json, &length);

        if (steers(code) || (*also && length == 1 && strchr(also, *json))) {
            buffer_add(out, plain, (size_t)(json - plain));
            buffer_format(out, "\\u%04x", code);
            plain = json + length;
        }
    }
    buffer_text(out, plain);
}

const char *text_on_one_line(Arena *arena, const char *text)
{
    Buffer line = {0};

    if (!strchr(text, '\n'))
        return text;
    for (; *text; text++) {
        if (*text == '\n')
            buffer_text(&line, "\\n");
        else
            buffer_add(&line, text, 1);
    }
    return buffer_into_text(&line, arena);
}
