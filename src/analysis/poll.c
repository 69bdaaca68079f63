#include "analysis/poll.h"

static const double least_bias = 0.7, clear_lead = 1.5;
/* Of the outcome: what is left to all workloads alike, so that no loser's way turns cold. */
static const double share_of_all = 0.1;

static double sum_of(const double *counts, size_t ways)
{
    double sum = 0;

    for (size_t way = 0; way < ways; way++)
        sum += counts[way];
    return sum;
}

static size_t largest_of(const double *counts, size_t ways, size_t passed_over)
{
    size_t largest = passed_over == 0;

    for (size_t way = 0; way < ways; way++)
        if (way != passed_over && counts[way] > counts[largest])
            largest = way;
    return largest;
}

/* A count has the workload's share and the branch's weight in it already. */
static void cast_votes(Arena *arena, const Ballot *ballot, Conflict *conflict, double *votes)
{
    for (size_t voter = 0; voter < ballot->voters.count; voter++) {
        const double *counts = ballot->counts + voter * ballot->ways;
        double all = sum_of(counts, ballot->ways);
        size_t way = largest_of(counts, ballot->ways, SIZE_MAX);

        if (!ballot->voters.items[voter].votes || all < ballot->least[voter] ||
            counts[way] < least_bias * all)
            continue;

        Side *side = ARRAY_ADD(arena, &conflict->sides);
        if (side)
            *side = (Side){voter, way, counts[way] / all};
        votes[way] += 2 * counts[way] - all;
    }
}

static void give_to_winners(const Ballot *ballot, size_t best, Conflict *conflict, double *shares)
{
    double all = 0, most = 0;

    for (size_t i = 0; i < conflict->sides.count; i++) {
        const Side *side = &conflict->sides.items[i];
        double count = sum_of(ballot->counts + side->voter * ballot->ways, ballot->ways);

        all += side->way == best ? count : 0;
        if (side->way == best && count > most) {
            most = count;
            conflict->winner = side->voter;
        }
    }
    for (size_t way = 0; way < ballot->ways; way++) {
        shares[way] *= share_of_all;
        for (size_t i = 0; i < conflict->sides.count; i++)
            if (conflict->sides.items[i].way == best)
                shares[way] += (1 - share_of_all) / all *
                               ballot->counts[conflict->sides.items[i].voter * ballot->ways + way];
    }
}

bool poll_hold(Arena *arena, const Ballot *ballot, Conflict *conflict, double *shares)
{
    size_t ways = ballot->ways;
    double *votes = ways > 1 ? arena_alloc(arena, ways, sizeof *votes) : NULL;

    if (!votes)
        return false;
    conflict->winner = NO_VOTER;
    cast_votes(arena, ballot, conflict, votes);

    size_t best = largest_of(votes, ways, SIZE_MAX), second = largest_of(votes, ways, best);
    double all = sum_of(ballot->counts, ways * ballot->voters.count);
    if (votes[second] == 0 || arena->exhausted)
        return false;
    for (size_t way = 0; way < ways; way++) {
        shares[way] = 0;
        for (size_t voter = 0; voter < ballot->voters.count; voter++)
            shares[way] += ballot->counts[voter * ways + way] / all;
    }
    conflict->share = all;
    if (votes[best] >= clear_lead * votes[second])
        give_to_winners(ballot, best, conflict, shares);
    else if (ballot->may_even_out)
        shares[best] = shares[second] = (shares[best] + shares[second]) / 2;
    return true;
}
