/* Strings and lists of them. */
#ifndef HONE_BASE_TEXT_H
#define HONE_BASE_TEXT_H

#include "base/arena.h"

/* Ends in NULL once it has an item, so it can serve as argv. It borrows its strings. */
typedef ARRAY(const char *) Words;

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether `text` matches one of the shell patterns in a list that ends in NULL. */
bool text_matches(const char *text, const char *const *patterns);
/* Like strcmp(), with NULL first. */
int text_compare(const char *a, const char *b);
/* "s" unless `count` is one. */
const char *plural(size_t count);

/* Exhaustion is left for arena_check(). */
void words_add(Arena *arena, Words *words, const char *word);
void words_add_all(Arena *arena, Words *words, const char *const *list);
void words_add_once(Arena *arena, Words *words, const char *word);
bool words_contain(const Words *words, const char *word);
void words_sort(Words *words);
const char *words_join(Arena *arena, const Words *words, const char *separator);

/* Text that a POSIX shell reads back as the same word, or the same command. */
const char *shell_quote(Arena *arena, const char *word);
const char *shell_join(Arena *arena, const char *const *argv);
/* Splits at white space, which quotes and backslashes protect. Nothing is expanded. */
void shell_split(Arena *arena, const char *text, Words *words);

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
