/* Counts of one function that are equal in the prior. */
#include "analysis/rectify_shared.h"

#include <math.h>
#include <stdlib.h>

static const double deviations = 3;
/* Smaller counts are equal by chance, or because of the graph, which sees to that by itself. */
enum { LEAST_TELLING = 50 };

static int compare_members(const void *left, const void *right)
{
    const Member *a = left, *b = right;

    return a->prior != b->prior   ? COMPARE(a->prior, b->prior)
           : a->count != b->count ? COMPARE(a->count, b->count)
                                  : COMPARE(a->index, b->index);
}

Member *rectify_sort_members(Arena *arena, const uint64_t *prior, const uint64_t *counts,
                             size_t *count)
{
    Member *members = arena_alloc(arena, *count, sizeof *members);
    size_t kept = 0;

    if (!members)
        return NULL;
    for (size_t i = 0; i < *count; i++)
        if (prior[i])
            members[kept++] = (Member){prior[i], counts[i], i};
    qsort(members, kept, sizeof *members, compare_members);
    *count = kept;
    return members;
}

size_t rectify_group_end(const Member *members, size_t count, size_t start)
{
    size_t end = start + 1;

    while (end < count && members[end].prior == members[start].prior)
        end++;
    return end;
}

bool rectify_within_noise(double a, double b, double grain)
{
    return (a - b) * (a - b) <= deviations * deviations * grain * (a + b);
}

static bool took_new_edge(const Draft *draft)
{
    for (size_t i = 0; i < draft->count; i++)
        if (draft->seen[i] && !draft->prior[i])
            return true;
    return false;
}

/* Drops the count that lies farthest from the middle, until chance explains the rest. */
static void tie_group(Rectifier *rectifier, Draft *draft, const Member *first, const Member *last,
                      double grain)
{
    double sum = 0;

    while (!rectify_within_noise((double)first->count, (double)last->count, grain)) {
        uint64_t middle = first[(last - first) / 2].count;

        if (middle - first->count > last->count - middle)
            first++;
        else
            last--;
    }
    if (first == last)
        return;
    for (const Member *member = first; member <= last; member++)
        sum += (double)member->count;
    for (const Member *member = first; member <= last; member++) {
        draft->estimate[member->index] = sum / (double)(last - first + 1);
        draft->tie[member->index] = first->index + 1;
    }
    rectifier->result->equalities += first->count != last->count;
}

/* One burst can hold many trips of a loop, which are then one observation. But a function that took
 * a new way has shown that it runs differently, so its counts are taken at their word. */
bool rectify_keep_equalities(Rectifier *rectifier, Draft *draft)
{
    size_t count = draft->count;
    Member *members = rectify_sort_members(draft->arena, (const uint64_t *)draft->prior,
                                           (const uint64_t *)draft->seen, &count);
    double longest = draft->mapped && !took_new_edge(draft) ? rectifier->burst_length : 1;
    double calls = draft->mapped ? fmax(1, (double)draft->prior_blocks[BLOCK_ENTRY]) : 1;

    for (size_t start = 0, end; members && start < count; start = end) {
        double per_call = fmax(1, (double)members[start].prior / calls);

        end = rectify_group_end(members, count, start);
        if (!draft->mapped || members[start].prior >= LEAST_TELLING)
            tie_group(rectifier, draft, &members[start], &members[end - 1],
                      draft->scale * fmin(longest, per_call));
    }
    return members;
}
