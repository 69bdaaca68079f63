#ifndef HONE_REPORT_CALL_VIEWS_H
#define HONE_REPORT_CALL_VIEWS_H

#include "analysis/call_stability.h"
#include "toolchain/build.h"

typedef struct {
    const Calls *calls[2];
    CallShapes shapes;                /* of the first */
    const CallComparison *comparison; /* NULL without a second */
    size_t most;
} CallView;

void text_of_calls(Buffer *out, const CallView *view);
json_t *json_of_calls(const CallView *view);
/* Its key `stability` alone. */
json_t *json_of_call_stability(const CallView *view);

void text_of_call_outcomes(Buffer *out, const Build *build);
json_t *json_of_call_outcomes(const Build *build);

/* What the two forms share. Exhaustion is left for arena_check(). */

typedef struct {
    const CallSite *site;
    const char *class;
    bool could_be_final;
} Advice;

typedef ARRAY(Advice) AdviceList;

AdviceList advise_on_calls(Arena *arena, const Calls *calls);
/* The hottest first. */
const Message **sort_messages(Arena *arena, const Calls *calls);
const char *caller_name(Arena *arena, const Calls *calls, const CallSite *site);

#endif
