/* What a page may hold of the other commands' JSON. Users share pages, and commands and what they
 * print often have passwords and tokens in them. */
#ifndef HONE_REPORT_SHAREABLE_H
#define HONE_REPORT_SHAREABLE_H

#include "base/json.h"

/* A copy with all numbers, but only the texts that are known to be harmless. So a text that a
 * command gains later is left out until it is listed. JSON null for NULL. */
json_t *json_shareable(Arena *arena, json_t *value);

#endif
