/* The little of <string.h> and <stdio.h> that the runtime needs, free of libc (see system.h). */
#ifndef HONE_RUNTIME_TEXT_H
#define HONE_RUNTIME_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The runtime has its own, which are local to its object. */
void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int byte, size_t size);
bool bytes_equal(const void *bytes, const void *others, size_t size);
uint64_t bytes_digest(uint64_t start, const void *bytes, size_t size);

size_t text_length(const char *text);
/* What follows `prefix`, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* What follows the first `part` in it, or NULL. */
const char *text_find(const char *text, const char *part);
bool text_is(const char *text, const char *other);
bool text_has_suffix(const char *text, const char *suffix);

/* These add to the string in `room`, and are false if it had to be cut short. */
bool text_append(char *room, size_t size, const char *text);
/* In base 10 or 16, with zeros in front up to `width` digits. */
bool text_append_number(char *room, size_t size, uint64_t number, unsigned base, unsigned width);

/* Reads digits and moves past them. False if there are none, or too many. */
bool text_read_number(const char **text, unsigned base, uint64_t *number);

#endif
