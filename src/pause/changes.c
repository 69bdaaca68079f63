#include "pause/changes.h"

#include "base/digest.h"
#include "base/path.h"

#include <math.h>
#include <stdlib.h>

/* The two builds may lie in different folders, and only one may have debug data. */
static uint64_t key_of(const Finding *finding, bool by_file)
{
    const char *file = finding->type == FINDING_SYSTEM_CALL ? finding->file
                       : by_file                            ? path_name(finding->file)
                                                            : "";

    return table_mix(table_mix(digest_name(finding->name), digest_name(finding->caller)),
                     table_mix(digest_name(file), finding->type));
}

static Change *find_partner(Changes *changes, const Table *index, const Finding *finding)
{
    size_t at;

    for (int by_file = 1; changes->count && by_file >= 0; by_file--)
        for (size_t probe = 0; table_next(index, key_of(finding, by_file), &probe, &at);)
            if (!changes->items[at].hits &&
                (by_file || !*finding->file || !*changes->items[at].finding->file))
                return &changes->items[at];
    return NULL;
}

static int compare_changes(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    int order = COMPARE(fabs(b->change.value), fabs(a->change.value));

    if (!order)
        order = COMPARE(a->finding->height, b->finding->height);
    return order ? order : strcmp(a->finding->name, b->finding->name);
}

Changes changes_between(Arena *arena, const Findings *before, const Findings *after)
{
    Changes changes = {0};
    Table index = {0};
    size_t kept = 0;

    for (size_t i = 0; i < before->list.count; i++) {
        const Finding *finding = &before->list.items[i];
        Change *change = finding->type == FINDING_LINE ? NULL : ARRAY_ADD(arena, &changes);

        if (change) {
            *change = (Change){finding, .hits_before = finding->hits};
            table_add(arena, &index, key_of(finding, true), changes.count - 1);
            table_add(arena, &index, key_of(finding, false), changes.count - 1);
        }
    }
    for (size_t i = 0; i < after->list.count; i++) {
        const Finding *finding = &after->list.items[i];

        if (finding->type == FINDING_LINE)
            continue;

        Change *change = find_partner(&changes, &index, finding);
        if (!change)
            change = ARRAY_ADD(arena, &changes);
        if (change) {
            change->finding = finding;
            change->hits = finding->hits;
        }
    }
    for (size_t i = 0; i < changes.count; i++) {
        Change change = changes.items[i];

        change.change =
            share_change(change.hits_before, before->samples, change.hits, after->samples);
        if (change.hits_before >= 2 || change.hits >= 2 || change.finding->type == FINDING_PATTERN)
            changes.items[kept++] = change;
    }
    changes.count = kept;
    if (kept)
        qsort(changes.items, kept, sizeof(Change), compare_changes);
    return changes;
}

bool change_is_clear(const Change *change)
{
    return change->change.low > 0 || change->change.high < 0;
}
