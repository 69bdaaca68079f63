/* A line of a program's output, cut into tokens: words, and numbers with their units. What lies
 * between them is punctuation, space or colour. */
#ifndef HONE_WORKFLOW_TOKENS_H
#define HONE_WORKFLOW_TOKENS_H

#include "base/buffer.h"

typedef struct {
    Bytes line;
    size_t at;
    bool groups_digits; /* its commas may be those of 1,000 */
    /* The token last found. A numeric one is any with a digit, such as 0x7f or 06:42. */
    Bytes token;
    bool numeric;
    size_t count;
    /* Hashes of the line so far. The layout is its punctuation and where tokens stand; the shape
     * also has the tokens that are not numeric. */
    uint64_t layout, shape;
} Tokens;

Tokens tokens_over(Bytes line);
bool tokens_next(Tokens *tokens);
uint64_t token_hash(Bytes text);

/* Whether it is a number of so few digits that two measurements may well give the same. */
bool token_is_coarse(Bytes token);
/* Whether the token last found reads as a time within a run of this length. */
bool token_tells_time(const Tokens *tokens, double run_seconds);

#endif
