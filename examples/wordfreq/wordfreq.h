/* Counts words. Like much real C it is built from small general parts joined by function pointers,
 * which a compiler cannot see through until a profile tells it where they lead. */
#ifndef WORDFREQ_H
#define WORDFREQ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A stream of bytes that ends with EOF. */
typedef struct Source {
    int (*next)(struct Source *source);
    FILE *file;
    const char *at, *end;
    long repeats_left;
} Source;

Source source_from_file(FILE *file);
/* Made-up prose, so that the example needs no data file. */
Source source_from_nowhere(long pages);

typedef struct {
    bool (*is_letter)(int byte);
    int (*fold)(int byte);
} Alphabet;

extern const Alphabet plain_alphabet, identifier_alphabet;

enum { LONGEST_WORD = 23, TABLE_SLOTS = 1 << 16 };

typedef struct {
    char word[LONGEST_WORD + 1];
    long count;
} Entry;

typedef struct {
    uint32_t (*mix)(uint32_t hash, int byte);
    size_t used;
    Entry entries[TABLE_SLOTS];
} Table;

void table_init(Table *table);
/* False when the table is full. */
bool table_count(Table *table, const char *word);
void table_print_top(Table *table, size_t count);

#endif
