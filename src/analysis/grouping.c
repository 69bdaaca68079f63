#include "analysis/grouping.h"

#include "base/digest.h"

#include <math.h>
#include <stdlib.h>

/* Section 4.2.2 of Saxena's thesis. */
static const double short_share = 0.05;

/* The limit on leaders keeps the cost linear. Too few bursts say little of a run, so those are
 * pooled by label. */
enum { MOST_LEADERS = 48, FEWEST_UNPOOLED = 20 };

typedef struct {
    const Member *members[MOST_LEADERS];
    size_t count;
} Leaders;

double grouping_noise(uint64_t bursts)
{
    return bursts ? 2 / sqrt((double)bursts) : 0;
}

static int compare_largest_first(const void *left, const void *right)
{
    const Member *a = *(const Member *const *)left, *b = *(const Member *const *)right;

    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a, b);
}

static Member **sorted_by_size(Arena *arena, Member *members, size_t count)
{
    Member **sorted = (Member **)arena_alloc(arena, count, sizeof(Member *));

    for (size_t i = 0; sorted && i < count; i++)
        sorted[i] = &members[i];
    if (sorted)
        qsort((void *)sorted, count, sizeof(Member *), compare_largest_first);
    return sorted;
}

/* The nearest leader within the radius or, once there is no room for more, at any distance.
 * Otherwise the member becomes one. */
static const Member *follow(Leaders *leaders, const Member *member, double radius, bool *is_near)
{
    const Member *nearest = NULL;
    double least = INFINITY;

    for (size_t i = 0; i < leaders->count; i++) {
        double distance = sketch_distance(&leaders->members[i]->sketch, &member->sketch);

        if (distance < least) {
            least = distance;
            nearest = leaders->members[i];
        }
    }
    *is_near = least <= radius + grouping_noise(member->bursts);
    return *is_near || leaders->count == MOST_LEADERS
               ? nearest
               : (leaders->members[leaders->count++] = member);
}

static double usual_size(Member *const *sorted, size_t count, OutlierRule rule)
{
    double sum = 0;

    if (rule != OUTLIERS_BY_MEAN)
        return (sorted[count / 2]->size + sorted[(count - 1) / 2]->size) / 2;
    for (size_t i = 0; i < count; i++)
        sum += sorted[i]->size;
    return sum / (double)count;
}

bool grouping_find_outliers(Arena *arena, Member *members, size_t count, OutlierRule rule,
                            double radius, double *usual)
{
    Member **sorted = sorted_by_size(arena, members, count);
    size_t trained = 0;
    Table labels_of_long = {0};
    Leaders leaders = {0};

    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!sorted[i]->sampled)
            sorted[trained++] = sorted[i];
    *usual = trained ? usual_size(sorted, trained, rule) : 0;
    for (size_t i = 0; rule != OUTLIERS_NONE && i < trained; i++) {
        Member *member = sorted[i];
        uint64_t label = member->label ? digest_name(member->label) : 0;
        bool recurs;

        if (member->size >= short_share * *usual) {
            table_add_once(arena, &labels_of_long, label, 0);
        } else if (!member->label || table_has(&labels_of_long, label)) {
            const Member *leader = follow(&leaders, member, radius, &recurs);

            member->outlier = !recurs;
            members[leader - members].outlier &= !recurs;
        }
    }
    return !arena->exhausted;
}

/* A key's group is made when it is first asked for. */
static size_t pooled_group(Arena *arena, Table *pools, uint64_t key, size_t *next)
{
    size_t group;

    if (table_find(pools, key, &group))
        return group;
    table_add(arena, pools, key, *next);
    return (*next)++;
}

bool grouping_divide(Arena *arena, Member *members, size_t count, double radius, size_t *next)
{
    enum { OUTLIERS_KEY, UNLABELLED_KEY };
    Member **sorted = sorted_by_size(arena, members, count);
    Leaders leaders = {0};
    Table pools = {0};

    for (size_t i = 0; sorted && i < count; i++) {
        Member *member = sorted[i];
        uint64_t label = member->label ? digest_name(member->label) : UNLABELLED_KEY;
        bool is_near;

        if (member->outlier) {
            member->group = pooled_group(arena, &pools, OUTLIERS_KEY, next);
        } else if (member->bursts && member->bursts < FEWEST_UNPOOLED) {
            bool has_room = pools.count < MOST_LEADERS || table_has(&pools, label);

            member->group = pooled_group(arena, &pools, has_room ? label : UNLABELLED_KEY, next);
        } else {
            const Member *leader = follow(&leaders, member, radius, &is_near);

            member->group = leader == member ? (*next)++ : leader->group;
        }
    }
    return !arena->exhausted;
}
