/* What became of a build's hot indirect calls. */
#ifndef HONE_TOOLCHAIN_CALL_OUTCOMES_H
#define HONE_TOOLCHAIN_CALL_OUTCOMES_H

#include "abi/calls.h"
#include "analysis/prediction.h"
#include "base/json.h"

typedef struct {
    const char *function, *target, *file; /* `file` may be NULL */
    uint32_t line;
    double share; /* of the sends; 0 if it was predicted by its message */
    Bet bet;
    CallFate fate;
} CallOutcome;

typedef struct {
    size_t sites, tests, messages; /* in the profile, and in the plan */
    ARRAY(CallOutcome) hot, predicted;
} CallOutcomes;

/* What the compiles are to be told; see Exchange. */
const char *call_outcomes_request(Arena *arena, const Prediction *prediction);
/* Of two symbols, or of their names in GCC's remarks. */
uint64_t gcc_call_key(Arena *arena, const char *caller, const char *target);
/* Takes a line of the listing, after CALL_MARK. */
json_t *call_event_read(const char *text);
/* `events` is an array of those. Exhaustion is left for arena_check(). */
void call_outcomes_find(Arena *arena, const Prediction *prediction, const json_t *events, bool lto,
                        CallOutcomes *outcomes);

#endif
