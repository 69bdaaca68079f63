/* Numbers as all views give them. */
#ifndef HONE_REPORT_FIGURES_H
#define HONE_REPORT_FIGURES_H

#include "base/json.h"

/* An integer, or past 2^63 the nearest real, which is all that Jansson holds. */
json_t *json_count(uint64_t count);
/* In hexadecimal, since many JSON readers would round it. */
json_t *json_hash(uint64_t hash);
/* 0 when `whole` is. */
double share_of(uint64_t part, uint64_t whole);
/* "1,234,567" */
const char *grouped(Arena *arena, uint64_t count);

#endif
