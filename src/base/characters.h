/* Names, labels and source come from users' files, and need be neither UTF-8 nor harmless. */
#ifndef HONE_BASE_CHARACTERS_H
#define HONE_BASE_CHARACTERS_H

#include "base/buffer.h"

/* The length of the well-formed UTF-8 character here, or 0. The text must end in a zero. */
size_t character_length(const uint8_t *at);

/* These spell out each character that would steer a terminal or reorder what it shows. */

/* As \x1b or \u202e. Tabs and newlines stay. */
void buffer_inert_text(Buffer *out, const char *text);
/* By JSON's own escapes, so the value stays the same. So are the ASCII characters in `also`, which
 * must occur only within strings. */
void buffer_inert_json(Buffer *out, const char *json, const char *also);

/* For a cell of a list, where a newline would forge a row. */
const char *text_on_one_line(Arena *arena, const char *text);

#endif
