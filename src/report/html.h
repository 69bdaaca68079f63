/* The report as one file, which holds its own data, style and script. */
#ifndef HONE_REPORT_HTML_H
#define HONE_REPORT_HTML_H

#include "base/json.h"

/* Takes over the reference to `data`. Exhaustion is left for arena_check(). */
Bytes html_of_report(Arena *arena, json_t *data);

#endif
