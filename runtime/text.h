/* The little of <string.h> and <stdio.h> that the runtime needs, free of libc (see system.h). */
#ifndef HONE_RUNTIME_TEXT_H
#define HONE_RUNTIME_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t text_length(const char *text);
/* What follows `prefix`, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_is(const char *text, const char *other);
bool text_has_suffix(const char *text, const char *suffix);

/* These add to the string in `room`, and are false if it had to be cut short. */
bool text_append(char *room, size_t size, const char *text);
/* In base 10 or 16, with zeros in front up to `width` digits. */
bool text_append_number(char *room, size_t size, uint64_t number, unsigned base, unsigned width);

/* Reads digits and moves past them. False if there are none, or too many. */
bool text_read_number(const char **text, unsigned base, uint64_t *number);

#endif
