#include "analysis/call_stability.h"

#include "analysis/statistics.h"
#include "base/digest.h"
#include "base/path.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const Sends *sends[2];
    const CallSite *sites[2]; /* NULL for a message */
} Pair;

typedef ARRAY(Pair) Pairs;

typedef struct {
    const Calls *const *calls;
    CallComparison *comparison;
    Table names[2]; /* by id */
} Comparer;

/* The same in another folder. GCC's profiles may have no names. */
static uint64_t receiver_key(Comparer *comparer, int side, uint64_t id)
{
    size_t key;

    if (!id)
        return id;
    if (!table_find(&comparer->names[side], id, &key)) {
        const char *name = profile_name_of(comparer->calls[side]->profile, id);

        key = name ? digest_name(path_name(name)) : id;
        table_add(&comparer->comparison->arena, &comparer->names[side], id, key);
    }
    return key;
}

static bool are_same(Comparer *comparer, uint64_t a, uint64_t b)
{
    return a == b || receiver_key(comparer, 0, a) == receiver_key(comparer, 1, b);
}

/* Receivers without a name are paired in their order. */
static Agreement agree(Comparer *comparer, const Receivers *const both[2])
{
    const Receivers *a = both[0], *b = both[1];
    Agreement agreement = {.order_same = a->count == b->count};
    double squares = 0;

    for (size_t j = 0; j < b->count; j++)
        squares += pow((double)b->items[j].count / (double)b->total, 2);
    for (size_t i = 0, unnamed = 0; i < a->count; i++) {
        size_t j = a->items[i].value ? 0 : unnamed;

        while (j < b->count && !are_same(comparer, a->items[i].value, b->items[j].value))
            j++;
        unnamed = a->items[i].value ? unnamed : j + 1;

        double p = (double)a->items[i].count / (double)a->total;
        squares +=
            p * p - (j < b->count ? 2 * p * (double)b->items[j].count / (double)b->total : 0);

        /* Equal counts have no order. */
        bool in_place = j < b->count && i < b->count && b->items[j].count == b->items[i].count;
        agreement.order_same *= in_place;
        agreement.first_same += i == 0 && in_place;
    }
    agreement.l2 = squares > 1e-12 ? sqrt(squares) : 0;
    return agreement;
}

static void add_scaled(Agreement *total, Agreement more, double weight)
{
    total->first_same += weight * more.first_same;
    total->order_same += weight * more.order_same;
    total->l2 += weight * more.l2;
}

static bool judge(Comparer *comparer, const Pairs *pairs, Stability *stability)
{
    Arena *arena = &comparer->comparison->arena;
    double *counts[2], totals[2] = {0};

    stability->common = pairs->count;
    stability->rank_correlation = NAN;
    for (int side = 0; side < 2; side++) {
        counts[side] = arena_alloc(arena, pairs->count, sizeof(double));
        if (!counts[side])
            return false;
        for (size_t i = 0; i < pairs->count; i++)
            totals[side] += counts[side][i] = (double)pairs->items[i].sends[side]->targets.total;
        stability->only[side] -= pairs->count;
        stability->common_share[side] =
            pairs->count ? totals[side] / (double)comparer->calls[side]->sends : 0;
    }
    for (size_t i = 0; i < pairs->count; i++) {
        const Pair *pair = &pairs->items[i];
        bool by_class = pair->sends[0]->classes.count && pair->sends[1]->classes.count;
        ChangedSite site = {{pair->sites[0], pair->sites[1]},
                            .weight = (counts[0][i] / totals[0] + counts[1][i] / totals[1]) / 2};

        for (int side = 0; side < 2; side++)
            site.receivers[side] =
                by_class ? &pair->sends[side]->classes : &pair->sends[side]->targets;

        Agreement agreement = agree(comparer, site.receivers);
        ChangedSite *changed = pair->sites[0] && agreement.first_same == 0
                                   ? ARRAY_ADD(arena, &comparer->comparison->changed)
                                   : NULL;
        add_scaled(&stability->weighted, agreement, site.weight);
        add_scaled(&stability->unweighted, agreement, 1 / (double)pairs->count);
        if (changed)
            *changed = site;
    }
    return pairs->count < 2 ||
           rank_correlation(counts[0], counts[1], pairs->count, &stability->rank_correlation);
}

/* Without messages, an index means the same only among as many sites. */
static uint64_t site_key(const CallSite *site, bool by_message)
{
    const char *name = site->function->name;
    uint64_t key = by_message
                       ? site->keys[1]
                       : table_mix(site->index, site->function->sites[VALUES_CALL_TARGET].count);

    return table_mix(key, name ? digest_name(path_name(name)) : site->function->id);
}

static Pairs pair_sites(Arena *arena, const Calls *const calls[2])
{
    bool by_message = calls[0]->messages.count && calls[1]->messages.count;
    bool *taken = arena_alloc(arena, calls[1]->sites.count, sizeof *taken);
    Table others = {0};
    Pairs pairs = {0};

    for (size_t i = 0; i < calls[1]->sites.count; i++)
        table_add(arena, &others, site_key(&calls[1]->sites.items[i], by_message), i);
    for (size_t i = 0; taken && i < calls[0]->sites.count; i++) {
        const CallSite *site = &calls[0]->sites.items[i];
        uint64_t key = site_key(site, by_message);

        for (size_t probe = 0, other; table_next(&others, key, &probe, &other);) {
            Pair *pair = taken[other] ? NULL : ARRAY_ADD(arena, &pairs);

            if (!pair)
                continue;
            *pair = (Pair){{&site->sends, &calls[1]->sites.items[other].sends},
                           {site, &calls[1]->sites.items[other]}};
            taken[other] = true;
            break;
        }
    }
    return pairs;
}

static Pairs pair_messages(Arena *arena, const Calls *const calls[2])
{
    Pairs pairs = {0};

    for (size_t i = 0, other; i < calls[0]->messages.count; i++) {
        const Message *message = &calls[0]->messages.items[i];
        Pair *pair = table_find(&calls[1]->message_index, message->key, &other)
                         ? ARRAY_ADD(arena, &pairs)
                         : NULL;

        if (pair)
            *pair = (Pair){.sends = {&message->sends, &calls[1]->messages.items[other].sends}};
    }
    return pairs;
}

static int compare_hottest_first(const void *left, const void *right)
{
    const ChangedSite *a = left, *b = right;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->sites[0], b->sites[0]);
}

bool calls_compare(const Calls *const calls[2], CallComparison *comparison, Error *error)
{
    Comparer comparer = {.calls = calls, .comparison = comparison};
    Arena *arena = &comparison->arena;
    Pairs sites = pair_sites(arena, calls), messages = pair_messages(arena, calls);

    for (int side = 0; side < 2; side++) {
        comparison->sites.only[side] = calls[side]->sites.count;
        comparison->messages.only[side] = calls[side]->messages.count;
    }
    if (!judge(&comparer, &sites, &comparison->sites) ||
        !judge(&comparer, &messages, &comparison->messages))
        return FAIL_MEMORY(error);
    if (comparison->changed.count)
        qsort(comparison->changed.items, comparison->changed.count, sizeof(ChangedSite),
              compare_hottest_first);
    return arena_check(arena, error);
}
